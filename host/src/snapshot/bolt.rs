//! Reads the bbolt file in which etcd keeps its data.
//!
//! The file is a row of pages. Each of the first two holds a header, and the newer one that is
//! sound counts. It names the root of a B+tree whose values are buckets, and each bucket is a tree
//! too. A small bucket has no page of its own: its one leaf follows its name. Numbers are
//! little-endian.

use bytes::{Buf, TryGetError};
use std::collections::HashSet;
use std::fs::File;
use std::hash::Hasher;
use std::io;
use std::os::unix::fs::FileExt;

const MAGIC: u32 = 0xED0C_DAED;
const FORMAT: u32 = 2;
/// Of a page's header, of an element's, and of a bucket's.
const PREAMBLE: usize = 16;
/// Of the file's header, without its checksum.
const HEADER_LENGTH: usize = 56;
const PAGE_SIZES: [u64; 5] = [4096, 8192, 16384, 32768, 65536];
const BRANCH: u16 = 1;
const LEAF: u16 = 2;
const DEEPEST: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has no header of an etcd database")]
    Header,
    #[error("it is cut short")]
    Short,
    #[error("its database is damaged: {0}")]
    Damaged(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<TryGetError> for Error {
    fn from(_: TryGetError) -> Self {
        Self::Damaged("an entry runs past its page")
    }
}

struct Header {
    page_size: u64,
    root: u64,
    pages: u64,
    transaction: u64,
}

/// Is given a key and its value.
type Visitor<'a> = &'a mut dyn FnMut(&[u8], &[u8]);

pub struct Database<'a> {
    file: &'a File,
    header: Header,
    visited: HashSet<u64>,
}

impl<'a> Database<'a> {
    pub fn open(file: &'a File) -> Result<Self, Error> {
        let first = Header::read(file, 0);
        let second = PAGE_SIZES.into_iter().find_map(|offset| {
            Header::read(file, offset).filter(|header| header.page_size == offset)
        });
        let headers = first.into_iter().chain(second);
        let header = headers
            .max_by_key(|header| header.transaction)
            .ok_or(Error::Header)?;
        if header.pages > file.metadata()?.len() / header.page_size {
            return Err(Error::Short);
        }
        Ok(Self {
            file,
            header,
            visited: HashSet::new(),
        })
    }

    /// Gives `visit` each bucket's name with each of its keys and values, in order. Returns how
    /// many bytes the pages in use have.
    pub fn read_all(mut self, mut visit: impl FnMut(&[u8], &[u8], &[u8])) -> Result<u64, Error> {
        let mut buckets = Vec::new();
        let root = self.page(self.header.root)?;
        self.walk(&root, 0, &mut None, &mut |name, bucket| {
            buckets.push((name.to_vec(), bucket.to_vec()));
        })?;
        for (name, bucket) in buckets {
            let root = match bucket.as_slice().try_get_u64_le()? {
                0 => part(&bucket, PREAMBLE..bucket.len())?.to_vec(),
                id => self.page(id)?,
            };
            self.walk(&root, 0, &mut None, &mut |key, value| {
                visit(&name, key, value)
            })?;
        }
        Ok(self.visited.len() as u64 * self.header.page_size)
    }

    /// With the pages that it overflows into.
    fn page(&mut self, id: u64) -> Result<Vec<u8>, Error> {
        let Header {
            page_size, pages, ..
        } = self.header;
        if id >= pages {
            return Err(Error::Damaged("a page lies past its end"));
        }
        let mut preamble = [0; PREAMBLE];
        self.file.read_exact_at(&mut preamble, id * page_size)?;
        let stated_id = (&preamble[..]).get_u64_le();
        let count = u64::from((&preamble[12..]).get_u32_le()) + 1;
        if stated_id != id || count > pages - id {
            return Err(Error::Damaged("a page is out of place"));
        }
        if !(id..id + count).all(|id| self.visited.insert(id)) {
            return Err(Error::Damaged("a page is used twice"));
        }
        let mut page = vec![0; (count * page_size) as usize];
        self.file.read_exact_at(&mut page, id * page_size)?;
        Ok(page)
    }

    fn walk(
        &mut self,
        page: &[u8],
        depth: usize,
        last_key: &mut Option<Vec<u8>>,
        visit: Visitor,
    ) -> Result<(), Error> {
        let mut preamble = part(page, 8..PREAMBLE)?;
        let kind = preamble.get_u16_le();
        let count = usize::from(preamble.get_u16_le());
        if !matches!(kind, BRANCH | LEAF) || depth > DEEPEST {
            return Err(Error::Damaged("a page belongs to no tree"));
        }
        for index in 1..=count {
            let start = index * PREAMBLE;
            let mut element = part(page, start..start + PREAMBLE)?;
            if kind == BRANCH {
                element.advance(8);
                let child = self.page(element.get_u64_le())?;
                self.walk(&child, depth + 1, last_key, visit)?;
                continue;
            }

            element.advance(4);
            let key_start = start + element.get_u32_le() as usize;
            let value_start = key_start + element.get_u32_le() as usize;
            let value_end = value_start + element.get_u32_le() as usize;
            let key = part(page, key_start..value_start)?;
            if last_key.as_deref() >= Some(key) {
                return Err(Error::Damaged("its keys are out of order"));
            }
            *last_key = Some(key.to_vec());
            visit(key, part(page, value_start..value_end)?);
        }
        Ok(())
    }
}

impl Header {
    /// Unset unless there is a sound one on the page at this offset.
    fn read(file: &File, offset: u64) -> Option<Self> {
        let mut bytes = [0; HEADER_LENGTH + 8];
        file.read_exact_at(&mut bytes, offset + PREAMBLE as u64)
            .ok()?;
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(&bytes[..HEADER_LENGTH]);

        let mut fields = &bytes[..];
        let magic = fields.get_u32_le();
        let format = fields.get_u32_le();
        let page_size = fields.get_u32_le().into();
        let _flags = fields.get_u32_le();
        let root = fields.get_u64_le();
        let _sequence = fields.get_u64_le();
        let _free_list = fields.get_u64_le();
        let pages = fields.get_u64_le();
        let transaction = fields.get_u64_le();
        let checksum = fields.get_u64_le();
        let is_sound = magic == MAGIC
            && format == FORMAT
            && checksum == hasher.finish()
            && PAGE_SIZES.contains(&page_size);
        is_sound.then_some(Self {
            page_size,
            root,
            pages,
            transaction,
        })
    }
}

fn part(bytes: &[u8], range: std::ops::Range<usize>) -> Result<&[u8], Error> {
    bytes
        .get(range)
        .ok_or(Error::Damaged("an entry runs past its page"))
}
