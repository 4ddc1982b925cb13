use std::net::{IpAddr, SocketAddr};

/// The client's address in the value of `X-Forwarded-For`. Proxies may add a port, or write `unknown`.
pub fn client_address(list: &str) -> Option<IpAddr> {
    let address = |text: &str| {
        let with_port = || text.parse().ok().map(|it: SocketAddr| it.ip());
        text.trim_matches(['[', ']']).parse().ok().or_else(with_port)
    };
    list.split(',').map(str::trim).find_map(address).map(|it| it.to_canonical())
}

#[test]
fn finds_the_first_address() {
    for list in ["203.0.113.9:5511, 10.0.0.1", "unknown, 203.0.113.9", "[::ffff:203.0.113.9]:443"] {
        assert_eq!(client_address(list), Some([203, 0, 113, 9].into()), "{list}");
    }
    assert_eq!(client_address("unknown"), None);
}
