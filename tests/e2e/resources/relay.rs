//! A TCP relay to the API server. Cutting it is an outage for one host, which other tests do not notice.

use crate::support::{Cluster, Value, json, text};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Relay {
    /// The administrator's, but through the relay.
    pub kubeconfig: Value,
    is_up: watch::Sender<bool>,
}

impl Relay {
    pub async fn to(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut kubeconfig: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(cluster.kubeconfig()).unwrap()).unwrap();
        let server = &mut kubeconfig["clusters"][0]["cluster"]["server"];
        let target = text(server).trim_start_matches("https://").to_owned();
        *server = json!(format!("https://{}", listener.local_addr().unwrap()));
        let (is_up, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(forward(client, target.clone(), state.clone()));
            }
        });
        Self { kubeconfig, is_up }
    }

    /// While it is down, open and new connections are closed.
    pub fn set_up(&self, is_up: bool) {
        self.is_up.send_replace(is_up);
    }
}

async fn forward(mut client: TcpStream, target: String, mut is_up: watch::Receiver<bool>) {
    let copy = async { tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await };
    tokio::select! {
        biased;
        _ = is_up.wait_for(|is_up| !is_up) => {}
        _ = copy => {}
    }
}
