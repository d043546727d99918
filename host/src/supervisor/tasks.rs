//! Keeps one task for each Plugin of the source.
//!
//! A name has at most one task. When a Plugin is removed or replaced, its task drains, and the name
//! starts again only afterwards, so that no object is reconciled twice at once.

use super::plugin_task::{self, Context};
use super::webhooks::PluginWebhooks;
use crate::rollout::Desired;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tracing::Instrument;

pub struct PluginTasks {
    context: Context,
    by_name: HashMap<String, Handle>,
    tasks: JoinSet<()>,
}

struct Handle {
    id: Id,
    /// Dropping the sender tells the task to drain.
    specs: Option<watch::Sender<Desired>>,
}

impl PluginTasks {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            by_name: HashMap::new(),
            tasks: JoinSet::new(),
        }
    }

    /// Starts, updates and drains tasks, to match `plugins`.
    pub fn update(&mut self, plugins: &BTreeMap<String, Desired>) {
        for (name, handle) in &mut self.by_name {
            handle.update(plugins.get(name));
        }
        for (name, desired) in plugins {
            if !self.by_name.contains_key(name) {
                self.spawn(name, desired);
            }
        }
    }

    /// Waits until a task ends, and frees its name. It is cancel safe.
    pub async fn reap_one(&mut self) {
        let ended = match self.tasks.join_next_with_id().await {
            Some(Ok((id, ()))) => id,
            Some(Err(error)) => error.id(),
            None => std::future::pending().await,
        };
        self.by_name.retain(|_, handle| handle.id != ended);
    }

    /// Drains every task, and waits for them all. It is cancel safe.
    pub async fn shut_down(&mut self) {
        self.context.shutdown.cancel();
        self.update(&BTreeMap::new());
        while !self.by_name.is_empty() {
            self.reap_one().await;
        }
    }

    /// The Plugins whose tasks have yet to end.
    pub fn names(&self) -> BTreeSet<String> {
        self.by_name.keys().cloned().collect()
    }

    fn spawn(&mut self, name: &str, desired: &Desired) {
        let (sender, specs) = watch::channel(desired.clone());
        let span = tracing::error_span!("rollout", plugin = name);
        let context = Context {
            environment: self.context.environment.for_plugin(name, desired),
            ..self.context.clone()
        };
        let webhooks = PluginWebhooks::add(&context, name, desired);
        let task = plugin_task::run(context, name.to_owned(), specs, webhooks);
        let handle = Handle {
            id: self.tasks.spawn(task.instrument(span)).id(),
            specs: Some(sender),
        };
        self.by_name.insert(name.to_owned(), handle);
    }
}

impl Handle {
    fn update(&mut self, desired: Option<&Desired>) {
        let (Some(specs), Some(desired)) = (&self.specs, desired) else {
            self.specs = None;
            return;
        };
        // Another UID is another Plugin, even under the same name.
        let is_replaced = specs.borrow().uid != desired.uid;
        let is_edited = *specs.borrow() != *desired;
        if is_replaced {
            self.specs = None;
        } else if is_edited {
            specs.send_replace(desired.clone());
        }
    }
}
