//! Where a hidden value came from. What is made of several values keeps the restrictions of all.

use super::remote::SOME_SERVER;
use super::{Subject, pattern, url};
use ::url::Url;
use oarlock_contract::reconcile::Key;

/// How the patterns for tokens begin. No namespace has a colon, so they name no Secret.
const SERVICE_ACCOUNT: &str = "serviceaccount:";

/// One place that a value can come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The plugin may see it.
    Public,
    Secret(Key),
    Response(Url),
    /// A token that the host requested for this service account.
    Token(Key),
    /// A Secret or a service account in another cluster. Rules name it by its URL.
    Remote {
        server: Url,
        object: Url,
    },
    GeneratedKey,
    Rendered,
}

impl Origin {
    /// Whether a rule with these patterns names it.
    pub fn is_among(&self, patterns: &[String], subject: Option<&Subject>) -> bool {
        match self {
            Self::Secret(secret) => pattern::any(patterns, &secret.to_string(), subject),
            Self::Response(url) | Self::Remote { object: url, .. } => {
                url::matches_any(patterns, url, subject)
            }
            Self::Token(account) => {
                let account = account.to_string();
                let mut accounts =
                    (patterns.iter()).filter_map(|text| text.strip_prefix(SERVICE_ACCOUNT));
                accounts.any(|text| pattern::matches(text, &account, subject))
            }
            Self::Public | Self::GeneratedKey | Self::Rendered => false,
        }
    }

    /// A pattern that names it, if any can.
    pub fn pattern(&self) -> Option<String> {
        match self {
            Self::Secret(secret) => Some(secret.to_string()),
            Self::Token(account) => Some(format!("{SERVICE_ACCOUNT}{account}")),
            Self::Remote { server, object } => {
                let prefix = server.path().trim_end_matches('/');
                let path = object.path().strip_prefix(prefix)?;
                Some(format!("{SOME_SERVER}{path}"))
            }
            Self::Response(url) => Some(url::pattern_for(url)),
            Self::Public | Self::GeneratedKey | Self::Rendered => None,
        }
    }

    /// Checks a pattern that is meant to name origins.
    pub fn validate_pattern(text: &str) -> Result<(), String> {
        if text.contains("://") {
            url::validate(text)
        } else {
            pattern::validate_secret(text)
        }
    }
}

/// How much say the plugin had in a hidden value.
///
/// A plugin that sets hidden bytes among bytes of its own could make a parser show them: as a field's
/// name, in a certificate, or by whether it fails. So only an original value is ever parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    /// As its source has it, or a part of that.
    #[default]
    Original,
    /// Text that the plugin put together.
    Joined,
    /// Joined text that is JSON, whatever the hidden values in it are.
    JoinedJson,
    /// A digest, a MAC or a signature. It becomes text only by an encoding of fixed length.
    Binary,
}

/// All that restricts a value. By default nothing does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    /// Without `Public`, and without repeats.
    origins: Vec<Origin>,
    form: Form,
}

impl Sources {
    /// Those of a value that the plugin has made from others.
    pub fn combine<'a>(parts: impl IntoIterator<Item = &'a Self>, form: Form) -> Self {
        let mut origins = Vec::new();
        for origin in parts.into_iter().flat_map(Self::origins) {
            if !origins.contains(origin) {
                origins.push(origin.clone());
            }
        }
        if origins.is_empty() {
            return Self::default();
        }
        Self { origins, form }
    }

    /// Whether the plugin may see the value.
    pub fn is_public(&self) -> bool {
        self.origins.is_empty()
    }

    /// Those that are hidden.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// About how many bytes they take. Only a URL can be long.
    pub fn size(&self) -> usize {
        let size = |origin: &Origin| match origin {
            Origin::Response(url) | Origin::Remote { object: url, .. } => url.as_str().len(),
            _ => 0,
        };
        self.origins.iter().map(size).sum()
    }

    /// Patterns for the origins that a rule can name.
    pub fn patterns(&self) -> Vec<String> {
        self.origins.iter().filter_map(Origin::pattern).collect()
    }
}

impl From<Origin> for Sources {
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Public => Self::default(),
            hidden => Self {
                origins: vec![hidden],
                form: Form::Original,
            },
        }
    }
}
