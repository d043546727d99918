//! Where a Cluster's servers are dialled.

use crate::config::Config;
use crate::objects::{Service, ServicePort};
use crate::owner::VirtualCluster;
use oarlock_sdk::prelude::*;
use oarlock_sdk::secrets::Tls;

#[derive(Clone, Copy)]
pub enum Port {
    Etcd,
    K3s,
}

/// One port of one of a Cluster's Services.
pub struct Address {
    pub url: String,
    server_name: String,
}

impl Port {
    fn name(self) -> &'static str {
        match self {
            Self::Etcd => "k3s-etcd-port",
            Self::K3s => "k3s-server-port",
        }
    }

    /// What the servers listen on.
    fn in_pods(self) -> u16 {
        match self {
            Self::Etcd => 2379,
            Self::K3s => 6443,
        }
    }
}

impl Address {
    /// `spec.expose` can drop a port from the Cluster's Service. It can also renumber etcd's, and
    /// k3k then changes the target as well, to a port where nothing listens. The headless Service
    /// is the same under every setting.
    pub fn of(port: Port, cluster: &VirtualCluster, cx: &Context<Config>) -> Result<Self> {
        let layout = cx.config().layout;
        let service = layout.service(cluster.name());
        let at = |host: &str, number: u16| Self {
            // Without `.svc`, the name could resolve outside the cluster.
            url: format!("https://{host}.{}.svc:{number}", cluster.namespace),
            // k3s's certificates have neither that form nor the headless Service's name.
            server_name: format!("{service}.{}", cluster.namespace),
        };

        let exposed = read_port(&service, port, cluster, cx);
        let leads_to_servers = exposed
            .as_ref()
            .is_ok_and(|exposed| exposed.target() == Some(port.in_pods()));
        if leads_to_servers || !layout.has_free_ports() {
            return Ok(at(&service, exposed?.port));
        }
        let headless = layout.headless_service(cluster.name());
        match (read_port(&headless, port, cluster, cx), exposed) {
            // Its name resolves to the pods themselves.
            (Ok(_), _) => Ok(at(&headless, port.in_pods())),
            (Err(_), Ok(exposed)) => Ok(at(&service, exposed.port)),
            (Err(second), Err(first)) => Err(Error::new(format!("{first}; {second}"))),
        }
    }

    /// TLS settings that check the server against these roots.
    pub fn trusting(&self, roots: Handle) -> Tls {
        Tls {
            roots: Some(roots),
            server_name: Some(self.server_name.clone()),
            ..Tls::default()
        }
    }
}

fn read_port(
    name: &str,
    port: Port,
    cluster: &VirtualCluster,
    cx: &Context<Config>,
) -> Result<ServicePort> {
    let service = cx.api::<Service>(&cluster.namespace).get(name);
    let service = service.context(format_args!("cannot read the Service {name}"))?;
    service
        .port(port.name())
        .ok_or_else(|| Error::new(format!("the Service {name} has no port {}", port.name())))
}
