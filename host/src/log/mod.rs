//! The log: one line per event on stderr, with the fields of its spans merged in.

mod capture;
mod format;
mod queue;
mod terminal;
mod volume;

pub use capture::Captured;
pub use format::Format;
pub use terminal::unfold;

use format::{Fields, line};
use oarlock_api::LogLevel;
use parking_lot::Mutex;
use queue::Queue;
use serde_json::Value;
use std::io::Write as _;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use volume::{Verdict, Volumes};

/// A span's field that sets the level within that span.
const LEVEL_FIELD: &str = "log_level";
/// The lines within a span of this name count towards the volume of the plugin that it names.
pub const INVOCATION_SPAN: &str = "invocation";
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

static QUEUE: LazyLock<Queue> = LazyLock::new(Queue::default);
/// The most that any span may ask for. What is beyond it costs one comparison.
static MOST_VERBOSE: Mutex<Level> = Mutex::new(Level::ERROR);
static VOLUMES: LazyLock<Mutex<Volumes>> = LazyLock::new(Mutex::default);

/// Installs the log of a command that ends by itself. It waits for stderr.
pub fn start(level: LogLevel) {
    install(Format::Terminal, level, |line| {
        // There is nowhere to report a failure to log.
        let _ = std::io::stderr().write_all(line.as_bytes());
    });
}

/// Installs a log that prints nothing, and is read with [`Captured::take`].
pub fn start_captured(level: LogLevel) {
    install(Format::Terminal, level, capture::push);
}

/// Installs the log of a host. Where stderr does not keep up, it drops lines.
pub fn start_queued(format: Format, level: LogLevel) -> std::io::Result<()> {
    install(format, level, |line| QUEUE.push(line));
    let writer = std::thread::Builder::new().name("log".into());
    writer.spawn(|| {
        let mut reported = 0;
        loop {
            QUEUE.write_some(&mut std::io::stderr());
            let lines = QUEUE.dropped() - reported;
            if lines > 0 {
                reported += lines;
                tracing::error!(lines, "lines were dropped, since the log was not read");
            }
        }
    })?;
    Ok(())
}

/// Comes before a span sets its own level to this.
pub fn expect_level(level: LogLevel) {
    // Held until tracing has taken the level in, so that no other caller goes on before that.
    static CHANGING: Mutex<()> = Mutex::new(());
    let _changing = CHANGING.lock();
    let level = Level::from(level);
    if level > *MOST_VERBOSE.lock() {
        *MOST_VERBOSE.lock() = level;
        tracing::callsite::rebuild_interest_cache();
    }
}

/// Waits a moment for queued lines, and tells whether stderr has taken them all.
pub fn flush() -> bool {
    QUEUE.flush(FLUSH_PATIENCE)
}

/// How many lines stderr has had no room for.
pub fn lines_lost_to_blocking() -> u64 {
    QUEUE.dropped()
}

/// How many lines of a plugin were beyond its share.
pub fn lines_over_volume(plugin: &str) -> u64 {
    VOLUMES.lock().dropped(plugin)
}

fn install(format: Format, level: LogLevel, output: fn(String)) {
    let layer = LogLayer {
        format,
        level: level.into(),
        output,
    };
    tracing_subscriber::registry().with(layer).init();
}

struct LogLayer {
    format: Format,
    level: Level,
    output: fn(String),
}

impl LogLayer {
    fn line(&self, level: Level, fields: Fields) -> String {
        let time = format!("{:.3}", jiff::Timestamp::now());
        line(self.format, &time, level.as_str(), fields)
    }

    fn volume_notice(&self, plugin: String) -> String {
        let mut fields = Fields::default();
        fields.set("message", "the plugin logs too much, so lines are dropped");
        fields.set("plugin", plugin);
        fields.set("bytes_per_second", volume::BYTES_PER_SECOND);
        self.line(Level::WARN, fields)
    }
}

/// Other crates stay silent: some of them log the bodies of requests.
fn is_ours(metadata: &Metadata) -> bool {
    metadata.target().starts_with("oarlock")
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LogLayer {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if is_ours(metadata) {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level.max(*MOST_VERBOSE.lock()).into())
    }

    fn enabled(&self, metadata: &Metadata, cx: Context<S>) -> bool {
        let span = cx.lookup_current();
        let span_level = span.and_then(|span| span.extensions().get::<Level>().copied());
        is_ours(metadata) && *metadata.level() <= span_level.unwrap_or(self.level)
    }

    fn on_new_span(&self, attributes: &span::Attributes, id: &span::Id, cx: Context<S>) {
        let Some(span) = cx.span(id) else {
            return;
        };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(Value::String(level)) = fields.remove(LEVEL_FIELD)
            && let Ok(level) = level.parse::<Level>()
        {
            span.extensions_mut().insert(level);
        }
        span.extensions_mut().insert(fields);
    }

    fn on_event(&self, event: &Event, cx: Context<S>) {
        let mut fields = Fields::default();
        let mut is_in_invocation = false;
        if let Some(scope) = cx.event_scope(event) {
            for span in scope.from_root() {
                is_in_invocation |= span.name() == INVOCATION_SPAN;
                if let Some(Fields(inherited)) = span.extensions().get() {
                    for (name, value) in inherited {
                        fields.set(name, value.clone());
                    }
                }
            }
        }
        event.record(&mut fields);

        let plugin = fields
            .text("plugin")
            .filter(|_| is_in_invocation)
            .map(str::to_owned);
        let level = *event.metadata().level();
        let line = self.line(level, fields);
        let Some(plugin) = plugin else {
            return (self.output)(line);
        };
        let verdict = VOLUMES
            .lock()
            .admit(&plugin, level, line.len(), Instant::now());
        match verdict {
            Verdict::Keep => (self.output)(line),
            Verdict::Drop => {}
            Verdict::DropWithNotice => (self.output)(self.volume_notice(plugin)),
        }
    }
}
