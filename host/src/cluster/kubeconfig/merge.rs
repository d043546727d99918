//! Several kubeconfigs as one. The first file that has an entry, or a current context, decides it
//! as a whole.

use super::error::{ConnectError, Problem};
use super::file::{Cluster, Context, File, User};
use crate::cluster::credentials::Pem;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use oarlock_text::{clip, read_file};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// Go does not mind the unused bits of the last character.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

#[derive(Default)]
pub struct Merged {
    current_context: String,
    contexts: Named<Context>,
    clusters: Named<Cluster>,
    users: Named<User>,
}

type Named<T> = BTreeMap<String, Located<T>>;

/// An entry, with the file that has it. Its relative paths start from there.
#[derive(Default)]
pub struct Located<T> {
    pub value: T,
    pub file: PathBuf,
}

impl Merged {
    /// A file that is absent is skipped, unless all are.
    pub fn read(files: &[PathBuf]) -> Result<Self, ConnectError> {
        let mut merged = Self::default();
        let mut read = Vec::new();
        let mut absence = None;
        for file in files {
            if read.contains(&file) {
                continue;
            }
            match merged.add(file) {
                Ok(()) => read.push(file),
                Err(Problem::Unreadable(error)) if error.kind() == ErrorKind::NotFound => {
                    absence = Some(error);
                }
                Err(problem) => return Err(problem.in_files(std::slice::from_ref(file))),
            }
        }
        match absence {
            Some(error) if read.is_empty() => Err(Problem::Unreadable(error).in_files(files)),
            _ => Ok(merged),
        }
    }

    fn add(&mut self, path: &Path) -> Result<(), Problem> {
        let file = File::parse(&read_file(path).map_err(Problem::Unreadable)?)?;
        let path = std::path::absolute(path).map_err(Problem::Unreadable)?;
        self.take_in(file, &path)
    }

    /// One that was read from no file.
    pub fn of(file: File) -> Result<Self, Problem> {
        let mut merged = Self::default();
        merged.take_in(file, Path::new(""))?;
        Ok(merged)
    }

    fn take_in(&mut self, file: File, path: &Path) -> Result<(), Problem> {
        if self.current_context.is_empty() {
            self.current_context = file.current_context;
        }
        let contexts = by_name("contexts", file.contexts, path, |entry| {
            (entry.name, entry.context)
        })?;
        let clusters = by_name("clusters", file.clusters, path, |entry| {
            (entry.name, entry.cluster)
        })?;
        let users = by_name("users", file.users, path, |entry| (entry.name, entry.user))?;
        add_missing(&mut self.contexts, contexts);
        add_missing(&mut self.clusters, clusters);
        add_missing(&mut self.users, users);
        Ok(())
    }

    /// The one with this name, or else the current one.
    pub fn context(&self, name: Option<&str>) -> Result<&Context, Problem> {
        let name = name.unwrap_or(&self.current_context);
        match find("context", &self.contexts, name) {
            Ok(context) => Ok(&context.value),
            Err(_) if name.is_empty() => Err(Problem::NoContext),
            Err(problem) => Err(problem),
        }
    }

    pub fn cluster(&self, name: &str) -> Result<&Located<Cluster>, Problem> {
        find("cluster", &self.clusters, name)
    }

    pub fn user(&self, name: &str) -> Result<&Located<User>, Problem> {
        find("user", &self.users, name)
    }
}

fn by_name<E, T>(
    list: &'static str,
    entries: Vec<E>,
    file: &Path,
    split: fn(E) -> (String, T),
) -> Result<Named<T>, Problem> {
    let mut named = Named::new();
    for (name, value) in entries.into_iter().map(split) {
        if named.contains_key(&name) {
            return Err(Problem::DuplicateName { list, name });
        }
        let located = Located {
            value,
            file: file.to_owned(),
        };
        named.insert(name, located);
    }
    Ok(named)
}

fn add_missing<T>(known: &mut Named<T>, later: Named<T>) {
    for (name, entry) in later {
        known.entry(name).or_insert(entry);
    }
}

fn find<'a, T>(
    kind: &'static str,
    entries: &'a Named<T>,
    name: &str,
) -> Result<&'a Located<T>, Problem> {
    entries.get(name).ok_or_else(|| {
        let names: Vec<_> = entries.keys().map(|name| format!("{name:?}")).collect();
        let known = match names.join(", ").as_str() {
            "" => "none".to_owned(),
            list => clip(list, 512).to_owned(),
        };
        Problem::NoEntry {
            kind,
            name: name.to_owned(),
            known,
        }
    })
}

impl<T> Located<T> {
    /// As in Go, `..` undoes the name before it, even if that is a link.
    pub fn resolve(&self, path: &str) -> PathBuf {
        if Path::new(path).is_absolute() {
            return path.into();
        }
        let mut resolved = PathBuf::new();
        for component in self.file.with_file_name("").join(path).components() {
            match component {
                Component::ParentDir => {
                    resolved.pop();
                }
                other => resolved.push(other),
            }
        }
        resolved
    }

    /// What a field such as `client-key` and its twin `client-key-data` give.
    pub fn pem(&self, field: &'static str, file: &str, data: &str) -> Result<Option<Pem>, Problem> {
        let data: String = data.split_ascii_whitespace().collect();
        match (file, data.as_str()) {
            ("", "") => Ok(None),
            ("", data) => {
                let bytes = BASE64.decode(data).map_err(|_| Problem::NotBase64(field))?;
                Ok(Some(Pem::Inline(bytes)))
            }
            (file, "") => Ok(Some(Pem::File {
                field,
                path: self.resolve(file),
            })),
            _ => Err(Problem::FileAndData(field)),
        }
    }
}
