//! One HTTP/2 connection.
//!
//! It uses h2 without hyper, which would pass each request through three tasks of its own, and send
//! its head and its body apart. Here the caller queues both, and only the connection has a task.

use super::Reply;
use super::dialer::Dialer;
use bytes::Bytes;
use h2::client::SendRequest;
use h2::{Ping, PingPong, Reason, RecvStream};
use http::Request;
use http::header::CONTENT_LENGTH;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame};
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::BoxError;

/// However many the server allows, so that a connection that breaks takes only these along.
const MOST_STREAMS: usize = 250;
const STREAM_WINDOW: u32 = 1 << 20;
const LARGEST_HEAD: u32 = 16 << 10;
const SETTINGS_CHECK_PERIOD: Duration = Duration::from_millis(1);

/// The server has not acted on the request, so even a write is safe to send again.
#[derive(Debug, thiserror::Error)]
#[error("the connection closed before the request was taken")]
pub struct NotTaken;

pub struct Channel {
    sender: SendRequest<Bytes>,
    /// It is closed once the connection is to get no more requests.
    free_streams: Arc<Semaphore>,
    capacity: usize,
    heard: Arc<Heard>,
}

/// Counts what has come from the server.
#[derive(Default)]
struct Heard {
    replies: AtomicU64,
    pieces_of_bodies: AtomicU64,
    /// The connection was closed for that.
    has_gone_silent: AtomicBool,
}

impl Heard {
    /// To h2, a connection that this side has given up is only a broken pipe.
    fn explain(&self, error: h2::Error) -> BoxError {
        if error.is_io() && self.has_gone_silent.load(Relaxed) {
            return "the connection went silent, and a ping got no answer".into();
        }
        error.into()
    }

    fn total(&self) -> u64 {
        self.replies.load(Relaxed) + self.pieces_of_bodies.load(Relaxed)
    }
}

/// The room for one request on a channel.
pub struct Stream {
    sender: SendRequest<Bytes>,
    permit: OwnedSemaphorePermit,
    heard: Arc<Heard>,
}

/// Ends the use of a connection if a request is given up, and nothing has had a reply on it since
/// that was sent. It may be dead, and a retry of the Lease cannot wait for a ping to tell.
struct RetireIfSilent<'a> {
    free_streams: &'a Semaphore,
    replies: &'a AtomicU64,
    replies_before: u64,
}

impl Drop for RetireIfSilent<'_> {
    fn drop(&mut self) {
        if self.replies.load(Relaxed) == self.replies_before {
            self.free_streams.close();
        }
    }
}

impl Channel {
    /// Gives none if the server has no HTTP/2.
    pub async fn open(dialer: &Dialer, ping_period: Duration) -> Result<Option<Self>, BoxError> {
        let socket = dialer.dial().await?.into_inner();
        if !socket.is_http2 {
            return Ok(None);
        }
        let (sender, mut connection) = h2::client::Builder::new()
            .enable_push(false)
            .max_header_list_size(LARGEST_HEAD)
            .initial_window_size(STREAM_WINDOW)
            // Replies that nobody reads just now leave room for all others.
            .initial_connection_window_size(STREAM_WINDOW * MOST_STREAMS as u32)
            .initial_max_send_streams(0)
            .handshake(socket)
            .await?;
        let mut channel = Self {
            sender,
            free_streams: Arc::new(Semaphore::new(0)),
            capacity: 0,
            heard: Arc::default(),
        };

        let pings = connection.ping_pong().ok_or(NotTaken)?;
        let silence = until_silent(pings, channel.heard.clone(), ping_period);
        let free_streams = channel.free_streams.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _its_requests_get_the_error = connection => {}
                () = silence => {}
            }
            free_streams.close();
        });

        // h2 has no way to wait for the server's settings.
        while channel.sender.current_max_send_streams() == 0 && channel.is_usable() {
            tokio::time::sleep(SETTINGS_CHECK_PERIOD).await;
        }
        channel.capacity = channel.sender.current_max_send_streams().min(MOST_STREAMS);
        channel.free_streams.add_permits(channel.capacity);
        Ok(Some(channel))
    }

    pub fn is_usable(&self) -> bool {
        !self.free_streams.is_closed()
    }

    pub fn is_idle(&self) -> bool {
        self.free_streams.available_permits() == self.capacity
    }

    pub fn stream(&self) -> Option<Stream> {
        Some(Stream {
            permit: self.free_streams.clone().try_acquire_owned().ok()?,
            sender: self.sender.clone(),
            heard: self.heard.clone(),
        })
    }
}

/// Pings once in each period, and returns when a further period has brought nothing at all. On a
/// slow line, an answer may wait behind other data.
async fn until_silent(mut pings: PingPong, heard: Arc<Heard>, period: Duration) {
    loop {
        tokio::time::sleep(period).await;
        let mut pong = std::pin::pin!(pings.ping(Ping::opaque()));
        let mut heard_before = heard.total();
        while tokio::time::timeout(period, &mut pong).await.is_err() {
            if std::mem::replace(&mut heard_before, heard.total()) == heard_before {
                return heard.has_gone_silent.store(true, Relaxed);
            }
        }
    }
}

impl Stream {
    pub async fn send(mut self, request: Request<Bytes>) -> Result<Reply, BoxError> {
        let replies = &self.heard.replies;
        let retirement = RetireIfSilent {
            free_streams: self.permit.semaphore(),
            replies,
            replies_before: replies.load(Relaxed),
        };
        let not_taken = || {
            retirement.free_streams.close();
            BoxError::from(NotTaken)
        };

        // It never waits, since this handle has no request yet.
        if poll_fn(|context| self.sender.poll_ready(context))
            .await
            .is_err()
        {
            return Err(not_taken());
        }
        let (mut head, body) = request.into_parts();
        if !body.is_empty() {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        let head = Request::from_parts(head, ());
        let (response, mut rest) = match self.sender.send_request(head, body.is_empty()) {
            Ok(started) => started,
            Err(error) if error.is_go_away() || error.is_io() => return Err(not_taken()),
            Err(error) => return Err(error.into()),
        };
        if !body.is_empty() {
            let _or_the_response_says_why_not = rest.send_data(body, true);
        }
        let response = match response.await {
            Ok(response) => response,
            Err(error) if was_not_taken(&error) => return Err(not_taken()),
            Err(error) => return Err(self.heard.explain(error)),
        };
        replies.fetch_add(1, Relaxed);
        drop(retirement);

        let body_of = |data| ReplyBody {
            data,
            heard: self.heard,
            _permit: self.permit,
        };
        Ok(response.map(|data| body_of(data).boxed_unsync()))
    }
}

/// API servers say GOAWAY when they stop, and at random to spread their clients.
fn was_not_taken(error: &h2::Error) -> bool {
    match error.reason() {
        Some(Reason::REFUSED_STREAM) => true,
        Some(Reason::NO_ERROR) => error.is_go_away() && error.is_remote(),
        _ => false,
    }
}

struct ReplyBody {
    data: RecvStream,
    heard: Arc<Heard>,
    _permit: OwnedSemaphorePermit,
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Poll::Ready(match ready!(self.data.poll_data(context)) {
            Some(Ok(piece)) => {
                self.heard.pieces_of_bodies.fetch_add(1, Relaxed);
                let _or_has_ended = self.data.flow_control().release_capacity(piece.len());
                Some(Ok(Frame::data(piece)))
            }
            Some(Err(error)) => Some(Err(self.heard.explain(error))),
            None => None,
        })
    }
}
