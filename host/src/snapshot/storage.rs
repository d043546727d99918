//! Where backups are kept: a bucket or a folder.

use super::{Bucket, Error};
use bytes::Bytes;
use futures::TryStreamExt;
use oarlock_text::{clip, root_cause};
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// S3 takes 10,000 parts, which is 156 GiB.
const PART_SIZE: u64 = 16 << 20;
const LONGEST_CAUSE: usize = 400;

pub struct Storage {
    store: Box<dyn ObjectStore>,
    place: Place,
}

enum Place {
    Bucket {
        name: String,
        credentials: Vec<String>,
    },
    Folder(PathBuf),
}

impl Storage {
    pub fn bucket(bucket: &Bucket) -> Result<Self, Error> {
        let (store, credentials) = bucket.open()?;
        let name = bucket.name.clone();
        Ok(Self {
            store: Box::new(store),
            place: Place::Bucket { name, credentials },
        })
    }

    pub fn folder(folder: &Path) -> Result<Self, Error> {
        let store = LocalFileSystem::new_with_prefix(folder)
            .map_err(|error| Error::Settings(error.to_string()))?;
        Ok(Self {
            store: Box::new(store.with_fsync(true)),
            place: Place::Folder(folder.into()),
        })
    }

    /// A key as its user writes it, which for S3 is with the bucket.
    pub(super) fn name_of(&self, key: &Key) -> String {
        match &self.place {
            Place::Bucket { name, .. } => format!("{name}/{key}"),
            Place::Folder(_) => key.to_string(),
        }
    }

    pub(super) async fn exists(&self, key: &Key) -> Result<bool, Error> {
        // The reply to a HEAD has no body, so it would not say why it was refused.
        let found = present(self.store.get(key).await);
        Ok(found.map_err(self.failure("read", key))?.is_some())
    }

    /// For small objects.
    pub(super) async fn read(&self, key: &Key) -> Result<Option<Bytes>, Error> {
        let bytes = async { self.store.get(key).await?.bytes().await };
        present(bytes.await).map_err(self.failure("read", key))
    }

    pub(super) async fn write(&self, key: &Key, bytes: Vec<u8>) -> Result<(), Error> {
        let written = self.store.put(key, bytes.into()).await;
        written.map(drop).map_err(self.failure("write", key))
    }

    /// Also deletes what an upload to a folder has left if it was killed.
    pub(super) async fn delete(&self, key: &Key) -> Result<(), Error> {
        if let Place::Folder(folder) = &self.place {
            let _usually_absent = fs::remove_file(folder.join(format!("{key}#1")));
        }
        let deleted = present(self.store.delete(key).await);
        deleted.map(drop).map_err(self.failure("delete", key))
    }

    /// The objects beside a key whose names start with it.
    pub(super) async fn list(&self, start: &Key) -> Result<Vec<ObjectMeta>, Error> {
        let listed = self
            .store
            .list_with_delimiter(start.parent().as_ref())
            .await;
        let mut objects = listed.map_err(self.failure("list", start))?.objects;
        objects.retain(|object| object.location.as_ref().starts_with(start.as_ref()));
        Ok(objects)
    }

    /// Says whether there is such an object.
    pub(super) async fn download(&self, key: &Key, to: &Path) -> Result<bool, Error> {
        let found = present(self.store.get(key).await);
        let Some(object) = found.map_err(self.failure("read", key))? else {
            return Ok(false);
        };
        let mut file = File::create(to).map_err(Error::file(to))?;
        let mut chunks = object.into_stream();
        while let Some(chunk) = chunks.try_next().await.map_err(self.failure("read", key))? {
            file.write_all(&chunk).map_err(Error::file(to))?;
        }
        Ok(true)
    }

    /// The object appears whole, or not at all.
    pub(super) async fn upload(&self, from: &Path, key: &Key) -> Result<(), Error> {
        let size = fs::metadata(from).map_err(Error::file(from))?.len();
        if size <= PART_SIZE {
            let bytes = fs::read(from).map_err(Error::file(from))?;
            return self.write(key, bytes).await;
        }
        let begun = self.store.put_multipart(key).await;
        let mut upload = begun.map_err(self.failure("write", key))?;
        let sent = self.send_parts(from, key, &mut *upload).await;
        if sent.is_err() {
            let _first_error_says_more = upload.abort().await;
        }
        sent
    }

    async fn send_parts(
        &self,
        from: &Path,
        key: &Key,
        upload: &mut dyn MultipartUpload,
    ) -> Result<(), Error> {
        let file = File::open(from).map_err(Error::file(from))?;
        loop {
            let mut part = Vec::new();
            let read = (&file).take(PART_SIZE).read_to_end(&mut part);
            if read.map_err(Error::file(from))? == 0 {
                let completed = upload.complete().await;
                return completed.map(drop).map_err(self.failure("write", key));
            }
            let sent = upload.put_part(part.into()).await;
            sent.map_err(self.failure("write", key))?;
        }
    }

    fn failure(
        &self,
        action: &'static str,
        key: &Key,
    ) -> impl FnOnce(object_store::Error) -> Error {
        move |error| {
            let mut cause = brief(&root_cause(&error));
            if let Place::Bucket { credentials, .. } = &self.place {
                for credential in credentials {
                    cause = cause.replace(credential, "***");
                }
            }
            Error::Storage {
                action,
                path: self.name_of(key),
                cause: clip(&cause, LONGEST_CAUSE).into(),
            }
        }
    }
}

/// A path as a user wrote it, with `suffix` at its end.
pub(super) fn key(path: &str, suffix: &str) -> Result<Key, Error> {
    let key = Key::parse(format!("{path}{suffix}")).ok();
    let names_a_file = !path.is_empty() && !path.ends_with('/');
    key.filter(|_| names_a_file).ok_or_else(|| {
        Error::Settings(format!(
            "the path {path:?} must end in a file's name, and have no part that is empty, `.` or `..`"
        ))
    })
}

/// A missing bucket is an error.
fn present<T>(result: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { source, .. })
            if !source.to_string().contains("NoSuchBucket") =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Of an error from S3, only its code and its message. The rest can repeat the request's headers.
fn brief(cause: &str) -> String {
    let element = |name: &str| {
        let (_, rest) = cause.split_once(&format!("<{name}>"))?;
        Some(rest.split_once('<')?.0)
    };
    let text = match element("Code") {
        Some(code) => format!("{code}: {}", element("Message").unwrap_or("no message")),
        None => cause.split('<').next().unwrap_or_default().to_owned(),
    };
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_s3_repeats_of_a_request_is_left_out() {
        let reply = "status 403: <?xml version=\"1.0\"?>\n<Error><Code>SignatureDoesNotMatch</Code>\
            <Message>Check\n your key.</Message><CanonicalRequest>x-amz-security-token:abc\
            </CanonicalRequest></Error>";
        assert_eq!(brief(reply), "SignatureDoesNotMatch: Check your key.");
        assert_eq!(brief("status 502: <html>token</html>"), "status 502:");
    }
}
