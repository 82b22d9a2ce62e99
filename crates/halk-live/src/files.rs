//! Reading the user's files, and writing ones that only their owner may read.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::path::Path;

use crate::{Error, Result};

/// Reports a file that the user named, and that cannot be used.
pub(crate) fn fault(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::Input(format!("{}: {problem}", path.display()))
}

/// Reports what the machine could not do to a file, for use in `map_err`.
pub(crate) fn cannot<'a>(action: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
    move |cause| Error::Failed(format!("cannot {action} {}: {cause}", path.display()))
}

/// Makes a folder, and those above it, closed to other users.
pub(crate) fn make_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(cannot("create", path))
}

/// Replaces a file all at once, with one that is never readable by others.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let replace = || {
        let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
        file.as_file_mut().write_all(content.as_ref())?;
        file.persist(path).map_err(|failure| failure.error)
    };
    replace().map(drop).map_err(cannot("write", path))
}

/// Reads a text file that the user named.
pub(crate) fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| fault(path, cause))
}

pub(crate) fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read(path)?;
    toml::from_str(&text).map_err(|cause| {
        let line = 1 + text
            .bytes()
            .take(cause.span().map_or(0, |span| span.start))
            .filter(|byte| *byte == b'\n')
            .count();
        fault(path, format!("line {line}: {}", cause.message()))
    })
}

/// Reads a key or a password, and refuses one that other users could read too.
pub(crate) fn read_secret(path: &Path) -> Result<String> {
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0) {
        return Err(fault(path, "other users may read this secret; run chmod 600 on it"));
    }
    read(path)
}

/// Makes the names in a folder survive a power cut, where the system can.
pub(crate) fn sync_folder(path: &Path) {
    _ = File::open(path).and_then(|folder| folder.sync_all());
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
