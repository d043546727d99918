//! Logins for registries: which ones apply to a repository, and in what order.

mod auths;
mod docker;
mod helper;
mod pull_secret;
mod scope;

pub use docker::of_docker;
pub use pull_secret::in_pull_secret;

/// The user name by which Docker's credential helpers mark an identity token.
const TOKEN_USER: &str = "<token>";

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq)]
pub enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// An OAuth2 refresh token, which the registry's token service exchanges.
    IdentityToken(String),
    /// A bearer token for the registry itself.
    RegistryToken(String),
}

impl Credential {
    fn of_user(user: &str, secret: &str) -> Self {
        if user == TOKEN_USER {
            return Self::IdentityToken(secret.to_owned());
        }
        Self::Password {
            user: user.to_owned(),
            password: secret.to_owned(),
        }
    }

    /// The part that nobody may see.
    pub fn secret(&self) -> &str {
        match self {
            Self::Password { password, .. } => password,
            Self::IdentityToken(token) | Self::RegistryToken(token) => token,
        }
    }
}

pub struct Login {
    pub credential: Credential,
    /// Names it in errors.
    pub name: String,
    /// How many segments of the repository's path it is for. With none, it is for the registry.
    depth: usize,
}

/// The logins for one repository.
pub struct Logins {
    /// In the order in which they are tried.
    pub candidates: Vec<Login>,
    /// What to say if there are none, and the registry wants one.
    pub if_none: String,
}

impl Logins {
    pub fn none(if_none: impl Into<String>) -> Self {
        Self {
            candidates: Vec::new(),
            if_none: if_none.into(),
        }
    }

    /// One that the user gave directly.
    pub fn password(user: String, password: String) -> Self {
        let login = Login {
            name: format!("the password of {user:?}"),
            credential: Credential::Password { user, password },
            depth: 0,
        };
        Self {
            candidates: vec![login],
            if_none: String::new(),
        }
    }
}
