import java.io.*;
import java.lang.reflect.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Runs batches through instances of one class. Arguments: a scratch folder, the class, its JARs. See wire.rs. */
public class Host {
    static final String ROOT = "com.sensorsdata.analytics.extractor.";
    static final List<String> GETTERS = List.of(
        "getNginxLogProject", "getNginxUserAgent", "getNginxLogIp", "getNginxLogCookie", "getImportToken", "getNginxLogTime");
    static final OutputStream PIPE = new FileOutputStream(FileDescriptor.in);
    static ClassLoader loader;
    static String className;

    public static void main(String[] arguments) throws Exception {
        var in = new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in), 1 << 16));
        System.setIn(InputStream.nullInputStream());
        className = arguments[1];
        loader = load(Path.of(arguments[0]), Arrays.copyOfRange(arguments, 2, arguments.length));
        var instances = new HashMap<Integer, Instance>();
        try {
            while (true) {
                int id = in.readInt();
                byte[] request = new byte[in.readInt()];
                in.readFully(request);
                Instance instance = instances.computeIfAbsent(id, Instance::new);
                if (request.length == 0) instances.remove(id).thread.shutdown();
                else instance.thread.execute(() -> instance.answer(ByteBuffer.wrap(request)));
            }
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    /** A server lends its interfaces to a JAR that does not bundle them. */
    static ClassLoader load(Path scratch, String[] jars) throws IOException {
        var urls = new ArrayList<URL>();
        for (String jar : jars) urls.add(Path.of(jar).toUri().toURL());
        urls.add(scratch.toUri().toURL());
        var loader = new URLClassLoader(urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
        var interfaces = Map.of(
            "common.RecordHandler", "void send(); void send(String json); String getOriginalData(); long getNginxLogTime();"
                + " String " + String.join("(); String ", GETTERS.subList(0, 5)) + "();",
            "processor.BatchProcessor", "void process(java.util.List<" + ROOT + "common.RecordHandler> records);",
            "processor.ExtProcessor", "String process(String record) throws Exception;");
        var compiler = new ArrayList<>(List.of("-d", scratch.toString()));
        boolean hasBatch = loader.getResource(ROOT.replace('.', '/') + "processor/BatchProcessor.class") != null;
        for (var entry : interfaces.entrySet()) {
            String[] name = entry.getKey().split("\\.");
            String source = "package " + ROOT + name[0] + "; public interface " + name[1] + " {" + entry.getValue() + "}";
            compiler.add(Files.writeString(scratch.resolve(name[1] + ".java"), source).toString());
        }
        if (!hasBatch) javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, compiler.toArray(new String[0]));
        return loader;
    }

    static class Instance {
        final ExecutorService thread = Executors.newSingleThreadExecutor();
        final int id;
        Object processor;
        Method process;
        Class<?> handler;

        Instance(int id) { this.id = id; }

        void answer(ByteBuffer request) {
            try {
                var reply = new Reply(id, null);
                try {
                    run(request, reply);
                } catch (Throwable thrown) {
                    while (thrown instanceof InvocationTargetException || thrown instanceof ExceptionInInitializerError) thrown = thrown.getCause();
                    // These are no fault of a record.
                    if (process != null && (thrown instanceof OutOfMemoryError || thrown instanceof LinkageError)) throw thrown;
                    var trace = thrown.getStackTrace();
                    reply = new Reply(id, thrown + (process == null || trace.length == 0 ? "" : " at " + trace[0]));
                }
                reply.send();
            } catch (Throwable fatal) {
                fatal.printStackTrace();
                Runtime.getRuntime().halt(3);
            }
        }

        void run(ByteBuffer request, Reply reply) throws Exception {
            if (process == null) create();
            int count = request.getInt();
            var handlers = new ArrayList<Object>(count);
            Object[] metadata = null;
            for (int index = 0; index < count; index++) {
                String text = text(request);
                if (request.get() == 1) {
                    metadata = new Object[] {text(request), text(request), text(request), text(request), text(request), request.getLong()};
                }
                if (handler == null) reply.addText(index, (String) process.invoke(processor, text));
                else handlers.add(Proxy.newProxyInstance(loader, new Class<?>[] {handler}, new Handler(index, text, metadata, reply)));
            }
            if (!handlers.isEmpty()) process.invoke(processor, handlers);
        }

        void create() throws Exception {
            Thread.currentThread().setContextClassLoader(loader);
            Class<?> type = Class.forName(className, true, loader);
            var constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            processor = constructor.newInstance();
            Class<?> batch = loader.loadClass(ROOT + "processor.BatchProcessor");
            if (batch.isInstance(processor)) handler = loader.loadClass(ROOT + "common.RecordHandler");
            try {
                process = handler != null ? batch.getMethod("process", List.class) : type.getMethod("process", String.class);
            } catch (NoSuchMethodException absent) {
                throw new ClassCastException("it is neither a BatchProcessor nor an ExtProcessor");
            }
        }
    }

    static class Handler implements InvocationHandler {
        final int index;
        final String text;
        final Object[] metadata;
        final Reply reply;

        Handler(int index, String text, Object[] metadata, Reply reply) {
            this.index = index; this.text = text; this.metadata = metadata; this.reply = reply;
        }

        public Object invoke(Object proxy, Method method, Object[] arguments) throws IOException {
            switch (method.getName()) {
                case "getOriginalData": case "toString": return text;
                case "hashCode": return System.identityHashCode(proxy);
                case "equals": return proxy == arguments[0];
                case "send":
                    if (arguments == null) reply.add(index, null); else reply.addText(index, (String) arguments[0]);
                    return null;
                default:
                    if (!GETTERS.contains(method.getName())) throw new NoSuchMethodError("RecordHandler." + method.getName());
                    return metadata[GETTERS.indexOf(method.getName())];
            }
        }
    }

    static class Reply extends ByteArrayOutputStream {
        final DataOutputStream data = new DataOutputStream(this);
        boolean isSent;

        Reply(int id, String exception) throws IOException {
            super(1 << 15);
            data.writeInt(id);
            add(0, exception);
        }

        void addText(int index, String text) throws IOException {
            if (text != null && !text.isBlank()) add(index, text);
        }

        synchronized void add(int index, String text) throws IOException {
            if (isSent) {
                System.err.println("a record was sent after process() had returned, and would be lost");
                Runtime.getRuntime().halt(3);
            }
            byte[] bytes = text == null ? new byte[0] : withLoneSurrogatesEscaped(text).getBytes(StandardCharsets.UTF_8);
            data.writeInt(index);
            data.writeInt(text == null ? -1 : bytes.length);
            data.write(bytes);
        }

        synchronized void send() throws IOException {
            isSent = true;
            ByteBuffer.wrap(buf).putInt(4, count - 8);
            synchronized (PIPE) { writeTo(PIPE); }
        }
    }

    /** UTF-8 would turn each into a question mark. */
    static String withLoneSurrogatesEscaped(String text) {
        int first = 0;
        while (first < text.length() && !Character.isSurrogate(text.charAt(first))) first++;
        if (first == text.length()) return text;
        var escaped = new StringBuilder();
        text.codePoints().forEach(code -> {
            if (code >= 0xD800 && code < 0xE000) escaped.append(String.format("\\u%04x", code)); else escaped.appendCodePoint(code);
        });
        return escaped.toString();
    }

    static String text(ByteBuffer request) {
        int length = request.getInt();
        if (length < 0) return null;
        request.position(request.position() + length);
        return new String(request.array(), request.position() - length, length, StandardCharsets.UTF_8);
    }
}
