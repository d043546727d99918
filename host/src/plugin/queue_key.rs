//! Names a plugin's queues, and what waits in them.

use oarlock_api::Work;
use oarlock_contract::reconcile::Key;
use std::fmt;
use std::sync::Arc;

/// Each controller and each timer has a queue, which outlives the revisions that have that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum QueueId {
    /// One controller of a module may have an empty name.
    Controller(Arc<str>),
    Timer(Arc<str>),
}

/// An object of one controller, or a timer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueKey {
    pub queue: QueueId,
    /// Empty for a timer.
    pub object: Arc<Key>,
}

impl Default for QueueId {
    fn default() -> Self {
        Self::Controller("".into())
    }
}

impl QueueId {
    pub fn name(&self) -> Option<&str> {
        self.controller().or(self.timer())
    }

    /// Its name, if it is a controller that has one.
    pub fn controller(&self) -> Option<&str> {
        match self {
            Self::Controller(name) if !name.is_empty() => Some(name),
            Self::Controller(_) | Self::Timer(_) => None,
        }
    }

    pub fn timer(&self) -> Option<&str> {
        match self {
            Self::Timer(name) => Some(name),
            Self::Controller(_) => None,
        }
    }

    /// As user agents and Events have it, such as `controller/pods`.
    pub fn token(&self) -> Option<String> {
        let of_controller = self.controller().map(|name| format!("controller/{name}"));
        of_controller.or_else(|| self.timer().map(|name| format!("timer/{name}")))
    }

    pub fn key(&self, object: Arc<Key>) -> QueueKey {
        QueueKey {
            queue: self.clone(),
            object,
        }
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Controller(name) if name.is_empty() => f.write_str("the unnamed controller"),
            Self::Controller(name) => write!(f, "the controller {name}"),
            Self::Timer(name) => write!(f, "the timer {name}"),
        }
    }
}

impl QueueKey {
    /// As status has it.
    pub fn work(&self) -> Work {
        Work {
            object: self.object.to_string(),
            controller: self.queue.controller().map(str::to_owned),
            timer: self.queue.timer().map(str::to_owned),
        }
    }

    /// Reads the key of an object as it is displayed.
    pub fn parse(text: &str) -> Self {
        let with_controller = text.strip_suffix(')');
        let (object, controller) = with_controller
            .and_then(|text| text.rsplit_once(" (controller "))
            .unwrap_or((text, ""));
        let object = match object.split_once('/') {
            Some((namespace, name)) => Key::new(Some(namespace), name),
            None => Key::new(None, object),
        };
        QueueId::Controller(controller.into()).key(object.into())
    }
}

impl fmt::Display for QueueKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.work().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_as_it_was_displayed() {
        for (text, namespace, name, controller) in [
            ("shop/web", Some("shop"), "web", None),
            ("system:node", None, "system:node", None),
            ("shop/web (controller a)", Some("shop"), "web", Some("a")),
        ] {
            let key = QueueKey::parse(text);
            assert_eq!(*key.object, Key::new(namespace, name));
            assert_eq!(key.queue.controller(), controller);
            assert_eq!(key.to_string(), text);
        }
    }
}
