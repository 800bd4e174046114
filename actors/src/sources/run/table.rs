//! The machine's processes: from `/proc` on Linux, and from `ps` elsewhere.

use std::{fs, io, process::Command};

use rustix::{
    io::Errno,
    process::{Pid, getpgid, getpid, getsid},
};

const HAS_PROC: bool = cfg!(target_os = "linux");

pub(super) struct Process {
    pub(super) id: Pid,
    /// These three are 0 for the kernel's own, and for any that are outside this container.
    pub(super) parent: i32,
    pub(super) group: i32,
    pub(super) session: i32,
    pub(super) is_zombie: bool,
    /// The same for all of its life, whatever the clock is set to.
    pub(super) began: String,
    pub(super) name: String,
}

pub(super) fn one(id: Pid) -> io::Result<Option<Process>> {
    if !HAS_PROC {
        return Ok(from_ps(&["-p", &id.to_string()])?.pop());
    }
    let Some(mut process) = from_proc(id)? else {
        return Ok(None);
    };
    // Its time counts from the boot.
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    process.began = format!("{} {}", boot.trim(), process.began);
    Ok(Some(process))
}

pub(super) fn own_session() -> io::Result<i32> {
    Ok(one(getpid())?.map_or(0, |process| process.session))
}

pub(super) fn all() -> io::Result<Vec<Process>> {
    if !HAS_PROC {
        return from_ps(&["-A"]);
    }
    let names = fs::read_dir("/proc")?.flatten().map(|entry| entry.file_name());
    let ids = names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
    Ok(ids.filter_map(|id| from_proc(id).ok()?).collect())
}

/// Whether a process was started with this `NAME=VALUE`.
pub(super) fn has_variable(id: Pid, variable: &str) -> bool {
    let environment = if HAS_PROC {
        fs::read(format!("/proc/{id}/environ"))
    } else {
        ps(&["-E", "-ww", "-o", "command=", "-p", &id.to_string()])
    };
    let environment = environment.unwrap_or_default();
    let mut words = environment.split(|byte| b"\0 \n".contains(byte));
    words.any(|word| word == variable.as_bytes())
}

fn from_proc(id: Pid) -> io::Result<Option<Process>> {
    match fs::read(format!("/proc/{id}/stat")) {
        Ok(stat) => Ok(parse_stat(id, &String::from_utf8_lossy(&stat))),
        Err(cause) if matches!(Errno::from_io_error(&cause), Some(Errno::NOENT | Errno::SRCH)) => Ok(None),
        Err(cause) => Err(cause),
    }
}

/// The name is between brackets, and may hold more of them.
fn parse_stat(id: Pid, stat: &str) -> Option<Process> {
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<_> = rest.split_whitespace().collect();
    // One whose first thread has ended shows as a zombie while the others run.
    let has_threads = fields.get(17)?.parse::<u32>().ok()? > 1;
    Some(Process {
        id,
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
        session: fields[3].parse().ok()?,
        is_zombie: ["Z", "X"].contains(&fields[0]) && !has_threads,
        began: (*fields.get(19)?).into(),
        name: name.into(),
    })
}

fn ps(arguments: &[&str]) -> io::Result<Vec<u8>> {
    let mut command = Command::new("/bin/ps");
    Ok(command.env_clear().env("TZ", "UTC").args(arguments).output()?.stdout)
}

fn from_ps(which: &[&str]) -> io::Result<Vec<Process>> {
    let listing = ps(&[&["-o", "pid=,ppid=,state=,lstart=,ucomm="], which].concat())?;
    let mut processes: Vec<_> = String::from_utf8_lossy(&listing).lines().filter_map(parse_ps).collect();
    // Not every `ps` can show a session.
    for process in &mut processes {
        process.group = getpgid(Some(process.id)).map_or(0, Pid::as_raw_pid);
        process.session = getsid(Some(process.id)).map_or(0, Pid::as_raw_pid);
    }
    Ok(processes)
}

fn parse_ps(line: &str) -> Option<Process> {
    let fields: Vec<_> = line.split_whitespace().collect();
    Some(Process {
        began: fields.get(3..8)?.join(" "),
        id: Pid::from_raw(fields[0].parse().ok()?)?,
        parent: fields[1].parse().ok()?,
        group: 0,
        session: 0,
        is_zombie: fields[2].starts_with('Z'),
        name: fields[8..].join(" "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_shift_the_fields() {
        let stat = "7 (a) Z (b) S 3 8 0 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 4242 0";
        let process = parse_stat(Pid::from_raw(7).unwrap(), stat).unwrap();
        assert_eq!(
            (&*process.name, process.parent, process.is_zombie),
            ("a) Z (b", 3, false)
        );
        assert_eq!((&*process.began, process.group, process.session), ("4242", 8, 0));
    }

    #[test]
    fn a_line_of_ps_is_read() {
        let process = parse_ps("  7     3 Z+   Fri Jan  1 09:00:00 2027 my job").unwrap();
        assert_eq!((&*process.name, process.parent, process.is_zombie), ("my job", 3, true));
        assert_eq!(process.began, "Fri Jan 1 09:00:00 2027");
    }
}
