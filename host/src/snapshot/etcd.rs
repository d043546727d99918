//! Takes a snapshot from a running member.

use super::Error;
use super::check::{Contents, check};
use crate::capability::catch_up;
use crate::net::tls::{self, HTTP2, Identity, Roots, Trust};
use crate::net::{Address, Route};
use etcd_client::{Channel, Client, StatusResponse};
use futures::future::join_all;
use hyper_util::rt::TokioIo;
use oarlock_policy::url::origin;
use oarlock_text::root_cause;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// The members of one cluster.
pub struct Members {
    /// Client URLs. Without a scheme, each is `https` if there is a `tls_folder`.
    pub endpoints: Vec<String>,
    /// Holds `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`.
    pub tls_folder: Option<PathBuf>,
    /// If so, the snapshot has every write that was acknowledged before it began.
    pub needs_quorum: bool,
}

/// A snapshot that is on disk and sound.
pub struct Taken {
    pub cluster_id: String,
    pub etcd_version: String,
    pub contents: Contents,
}

struct Member {
    url: Url,
    client: Client,
    status: StatusResponse,
}

impl Member {
    fn cluster_id(&self) -> u64 {
        self.status.header().map_or(0, |header| header.cluster_id())
    }

    fn is_leader(&self) -> bool {
        let id = self.status.header().map(|header| header.member_id());
        id == Some(self.status.leader())
    }

    async fn send(&mut self, to: &Path) -> Result<Taken, Error> {
        let name = origin(&self.url);
        let failed = |cause: String| Error::Etcd(format!("{name}: {cause}"));
        let mut file = File::create(to).map_err(Error::file(to))?;
        let begun = within(LONGEST_SILENCE, self.client.snapshot()).await;
        let mut stream = begun.map_err(failed)?;
        while let Some(chunk) = within(LONGEST_SILENCE, stream.message())
            .await
            .map_err(failed)?
        {
            file.write_all(chunk.blob()).map_err(Error::file(to))?;
        }
        Ok(Taken {
            cluster_id: format!("{:x}", self.cluster_id()),
            etcd_version: self.status.version().into(),
            contents: check(to, &format!("what {name} sent"))?,
        })
    }
}

impl Members {
    /// Tries each member in turn, since one's file may be damaged.
    pub async fn take(&self, to: &Path) -> Result<Taken, Error> {
        let (mut members, silent) = self.find().await?;
        // To spare the leader.
        members.sort_by_key(Member::is_leader);
        let mut failure = Error::Etcd(format!("no member serves. {}", silent.join("; ")));
        for mut member in members {
            match member.send(to).await {
                Ok(taken) => return Ok(taken),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Those that are up to date, and why each of the others is not.
    async fn find(&self) -> Result<(Vec<Member>, Vec<String>), Error> {
        let mut routes = Vec::new();
        for endpoint in &self.endpoints {
            routes.push(self.route(endpoint)?);
        }
        let greetings = routes.into_iter().map(async |(url, route)| {
            let name = origin(&url);
            let greeted = within(GREETING_TIMEOUT, self.greet(url, route)).await;
            greeted.map_err(|cause| format!("{name}: {cause}"))
        });
        let mut members = Vec::new();
        let mut causes = Vec::new();
        for greeted in join_all(greetings).await {
            match greeted {
                Ok(member) => members.push(member),
                Err(cause) => causes.push(cause),
            }
        }

        let differ = |pair: &[Member]| pair[0].cluster_id() != pair[1].cluster_id();
        if members.windows(2).any(differ) {
            return Err(Error::Etcd(
                "the endpoints belong to different clusters".into(),
            ));
        }
        Ok((members, causes))
    }

    async fn greet(&self, url: Url, route: Route) -> Result<Member, etcd_client::Error> {
        // The route does the TLS, so tonic is told that there is none.
        let endpoint = tonic::transport::Endpoint::from_shared(format!("http://{}", route.server))?;
        let dial = tower::service_fn(move |_| {
            let route = route.clone();
            async move {
                let stream = TcpStream::connect(route.server.to_string()).await;
                route.open(stream).await.map(TokioIo::new)
            }
        });
        let channel = Channel::Tonic(endpoint.connect_with_connector(dial).await?);
        let mut client = Client::from_channel(channel, None).await?;
        if self.needs_quorum {
            catch_up(&mut client).await?;
        }
        let status = client.status().await?;
        Ok(Member {
            url,
            client,
            status,
        })
    }

    fn route(&self, endpoint: &str) -> Result<(Url, Route), Error> {
        let endpoint = endpoint.trim();
        let text = match &self.tls_folder {
            _ if endpoint.contains("://") => endpoint.to_owned(),
            Some(_) => format!("https://{endpoint}"),
            None => format!("http://{endpoint}"),
        };
        let malformed = || {
            Error::Settings("an endpoint of etcd is http://HOST:PORT or https://HOST:PORT".into())
        };
        let url = oarlock_policy::url::parse(&text).map_err(|_| malformed())?;
        let server = Address::of(&url).ok_or_else(malformed)?;
        let tls = match url.scheme() {
            "https" => Some(self.tls(&server)?),
            _ => None,
        };
        let route = Route {
            server,
            tls,
            proxy: None,
            proxy_tls: None,
            is_forwarded: false,
        };
        Ok((url, route))
    }

    fn tls(&self, server: &Address) -> Result<tls::Client, Error> {
        let unusable = |error: tls::Error| {
            Error::Settings(format!("cannot use the client's TLS Secret: {error}"))
        };
        let config = match &self.tls_folder {
            None => tls::config(Trust::System, None),
            Some(folder) => {
                let read = |name| fs::read(folder.join(name)).map_err(Error::file(name));
                let roots = Roots::from_pem(&read("etcd-client-ca.crt")?);
                let identity =
                    Identity::from_pem(&read("etcd-client.crt")?, &read("etcd-client.key")?);
                let trust = Trust::Only(roots.map_err(unusable)?);
                tls::config(trust, Some(identity.map_err(unusable)?))
            }
        };
        let name = tls::name_of(&server.host).map_err(unusable)?;
        Ok(tls::Client::new(config, name, &[HTTP2]))
    }
}

/// A failure comes as its cause, for a person.
async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, etcd_client::Error>>,
) -> Result<T, String> {
    match timeout(limit, call).await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(etcd_client::Error::GRpcStatus(status))) => {
            let source = std::error::Error::source(&status);
            Err(source.map_or_else(|| status.message().into(), root_cause))
        }
        Ok(Err(etcd_client::Error::TransportError(error))) => Err(root_cause(&error)),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!("no answer in {} s", limit.as_secs())),
    }
}
