//! Serves the current folder over HTTP on loopback, and prints its address. It is Rust so that tests need nothing else.

use std::io::{BufRead, BufReader, Result, Write};
use std::net::TcpListener;

fn main() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    for stream in listener.incoming() {
        let mut stream = stream?;
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let request = lines
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        let name = request
            .split(' ')
            .nth(1)
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or_default();
        let (status, body) =
            std::fs::read(name).map_or(("404 Not Found", vec![]), |body| ("200 OK", body));
        write!(
            stream,
            "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        stream.write_all(&body)?;
    }
    Ok(())
}
