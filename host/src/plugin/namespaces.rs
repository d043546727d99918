//! The namespaces that a plugin serves: those that its spec lists, and those that it selects.

use crate::cluster::{Client, Membership, Object, Subscription, Update, WatchError};
use oarlock_contract::reconcile::Key;
use oarlock_contract::selector::Selector;
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio::sync::Notify;

/// What a spec says, with a watch of the cluster's namespaces if that is needed.
#[derive(Default)]
pub struct Namespaces {
    listed: Vec<String>,
    selector: Option<Selector>,
    watch: Option<Membership>,
    _subscription: Option<Subscription>,
}

impl Namespaces {
    /// `changed` is notified when a namespace enters or leaves the selection. With `finds_missing`,
    /// namespaces are also watched where there is only a list.
    pub fn follow(
        client: &Client,
        listed: Vec<String>,
        selector: Option<Selector>,
        finds_missing: bool,
        changed: Arc<Notify>,
    ) -> Self {
        let needs_watch = selector.is_some() || (finds_missing && !listed.is_empty());
        let watch = needs_watch.then(|| client.watch_namespaces());
        let subscription = selector.clone().map(|selector| listener(selector, changed));
        if let (Some(watch), Some(subscription)) = (&watch, &subscription) {
            watch.store.subscribe(subscription);
        }
        Self {
            listed,
            selector,
            watch,
            _subscription: subscription,
        }
    }

    pub fn are(&self, listed: &[String], selector: Option<&Selector>) -> bool {
        self.listed == listed && self.selector.as_ref() == selector
    }

    /// The watch that the selection depends on, if there is a selector.
    fn selecting_watch(&self) -> Option<(&Membership, &Selector)> {
        self.watch.as_ref().zip(self.selector.as_ref())
    }

    /// As far as the cache knows. Gives none if the plugin serves all.
    pub fn served(&self) -> Option<BTreeSet<String>> {
        let mut served = BTreeSet::from_iter(self.listed.iter().cloned());
        let Some((watch, selector)) = self.selecting_watch() else {
            return (!served.is_empty()).then_some(served);
        };
        let all = watch.store.objects(None);
        let selected = all
            .iter()
            .filter(|namespace| namespace.meta.matches(selector));
        served.extend(selected.map(|namespace| namespace.key.name.clone()));
        Some(served)
    }

    /// Waits until the selection is known.
    pub async fn synced(&self) -> Result<(), WatchError> {
        let Some((watch, _)) = self.selecting_watch() else {
            return Ok(());
        };
        watch
            .synced()
            .await
            .map_err(|cause| WatchError::new(watch, cause))
    }

    /// Why the selection no longer follows the cluster.
    pub fn failure(&self) -> Option<WatchError> {
        let (watch, _) = self.selecting_watch()?;
        Some(WatchError::new(watch, watch.failure()?))
    }

    /// Those that are listed and known not to exist.
    pub fn missing(&self) -> impl Iterator<Item = &String> {
        let is_live =
            |watch: &&Membership| watch.store.progress().is_some() && watch.failure().is_none();
        let watch = self.watch.as_ref().filter(is_live);
        let is_missing = move |name: &&String| {
            watch.is_some_and(|watch| watch.store.get(&Key::new(None, name)).is_none())
        };
        self.listed.iter().filter(is_missing)
    }
}

fn listener(selector: Selector, changed: Arc<Notify>) -> Subscription {
    Arc::new(move |Update { change, .. }| {
        let is_selected = |state: &Option<Arc<Object>>| {
            state
                .as_ref()
                .is_some_and(|namespace| namespace.meta.matches(&selector))
        };
        if is_selected(&change.old) != is_selected(&change.new) {
            changed.notify_one();
        }
    })
}
