"""A receiver on loopback that answers 200 and keeps nothing, so that a benchmark times the sender."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Process
from threading import Thread

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def answer(connection: socket.socket) -> None:
    with connection:
        received = b""
        while more := connection.recv(1 << 16):
            received += more
            head, is_whole, body = received.partition(b"\r\n\r\n")
            if is_whole and (length := LENGTH.search(head)) and len(body) >= int(length[1]):
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                received = b""


def serve(listener: socket.socket) -> None:
    while True:
        Thread(target=answer, args=(listener.accept()[0],)).start()


@contextmanager
def running() -> Iterator[str]:
    """Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = Process(target=serve, args=(listener,))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/sa"
        finally:
            process.terminate()
