//! SQLite's way to the file system, with no means to create, write or delete a file.
//!
//! Even on a read-only connection SQLite opens a missing log with `CREATE`. If the bot runs as
//! another user, it could then never write again.

use rusqlite::{Connection, ffi};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Once;

/// SQLite's name for a layer over the file system.
#[derive(Clone, Copy, PartialEq)]
pub enum Vfs {
    Locking,
    Lockless,
}

static REGISTRATION: Once = Once::new();

impl Vfs {
    /// For opening a connection.
    pub fn name(self) -> &'static CStr {
        REGISTRATION.call_once(|| {
            Self::Locking.register(open_locking);
            Self::Lockless.register(open_lockless);
        });
        self.own_name()
    }

    fn own_name(self) -> &'static CStr {
        match self {
            Self::Locking => c"read-only",
            Self::Lockless => c"read-only-lockless",
        }
    }

    /// SQLite's own, which does the work.
    fn system(self) -> *mut ffi::sqlite3_vfs {
        let name = match (self, cfg!(windows)) {
            (Self::Locking, false) => c"unix",
            (Self::Locking, true) => c"win32",
            (Self::Lockless, false) => c"unix-none",
            (Self::Lockless, true) => c"win32-none",
        };
        // SAFETY: the name ends in a NUL.
        unsafe { ffi::sqlite3_vfs_find(name.as_ptr()) }
    }

    fn register(self, open: Open) {
        // SAFETY: SQLite's own are static. Without one, opening a connection fails by name.
        let Some(&system) = (unsafe { self.system().as_ref() }) else { return };
        let own = ffi::sqlite3_vfs {
            zName: self.own_name().as_ptr(),
            xOpen: Some(open),
            xDelete: Some(refuse_deletion),
            ..system
        };
        // SAFETY: it is leaked, so it outlives every connection.
        unsafe { ffi::sqlite3_vfs_register(Box::leak(Box::new(own)), 0) };
    }

    /// # Safety
    /// The arguments must be those that SQLite gave to `xOpen`.
    unsafe fn open(
        self,
        name: ffi::sqlite3_filename,
        file: *mut ffi::sqlite3_file,
        flags: c_int,
        given: *mut c_int,
    ) -> c_int {
        const WRITING: c_int = ffi::SQLITE_OPEN_READWRITE
            | ffi::SQLITE_OPEN_CREATE
            | ffi::SQLITE_OPEN_EXCLUSIVE
            | ffi::SQLITE_OPEN_DELETEONCLOSE;
        let system = self.system();
        // SAFETY: ours is registered only if the system's exists, and has its size of file.
        unsafe {
            let Some(open) = (*system).xOpen else { return ffi::SQLITE_CANTOPEN };
            open(system, name, file, flags & !WRITING | ffi::SQLITE_OPEN_READONLY, given)
        }
    }
}

type Open = unsafe extern "C" fn(
    *mut ffi::sqlite3_vfs,
    ffi::sqlite3_filename,
    *mut ffi::sqlite3_file,
    c_int,
    *mut c_int,
) -> c_int;

unsafe extern "C" fn open_locking(
    _: *mut ffi::sqlite3_vfs,
    name: ffi::sqlite3_filename,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    given: *mut c_int,
) -> c_int {
    // SAFETY: only SQLite calls this.
    unsafe { Vfs::Locking.open(name, file, flags, given) }
}

unsafe extern "C" fn open_lockless(
    _: *mut ffi::sqlite3_vfs,
    name: ffi::sqlite3_filename,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    given: *mut c_int,
) -> c_int {
    // SAFETY: only SQLite calls this.
    unsafe { Vfs::Lockless.open(name, file, flags, given) }
}

extern "C" fn refuse_deletion(_: *mut ffi::sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    ffi::SQLITE_READONLY
}

/// Whether another process is seen to hold the log's index. If so, it sees our locks too.
pub fn shares_locks(connection: &Connection) -> bool {
    const INDEX_PAGE: c_int = 32_768;
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    let mut page: *mut c_void = std::ptr::null_mut();
    // SAFETY: the file lives as long as the connection, and the mapped page is never touched.
    unsafe {
        ffi::sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let methods = file.as_ref().and_then(|file| file.pMethods.as_ref());
        let Some(map) = methods.and_then(|methods| methods.xShmMap) else { return false };
        // With no such process it gives SQLITE_READONLY_CANTINIT.
        map(file, 0, INDEX_PAGE, 0, &raw mut page) == ffi::SQLITE_READONLY
    }
}
