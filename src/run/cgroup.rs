//! The memory that a container or a Slurm job has left.
//!
//! A limit may be on any cgroup above the process's own. All the tasks below that one share it, so what they hold counts.

use std::fs;
use std::path::Path;

use procfs::process::{MountInfo, Process};

/// Where one version of cgroups keeps its numbers.
struct Version {
    limit_file: &'static str,
    /// The keys of `memory.stat` for what the tasks hold. Cached files are left out, since the kernel gives them up.
    held: [&'static str; 2],
}

const V1: Version = Version { limit_file: "memory.limit_in_bytes", held: ["total_rss", "total_shmem"] };
const V2: Version = Version { limit_file: "memory.max", held: ["anon", "shmem"] };

/// `None` if there is no limit.
pub fn free_memory() -> Option<u64> {
    let process = Process::myself().ok()?;
    let cgroups = process.cgroups().ok()?.0;
    let of_memory = cgroups.iter().find(|cgroup| cgroup.controllers.iter().any(|name| name == "memory"));
    let (cgroup, version) = match of_memory {
        Some(cgroup) => (cgroup, V1),
        None => (cgroups.iter().find(|cgroup| cgroup.hierarchy == 0)?, V2),
    };
    let is_of_hierarchy = |mount: &MountInfo| match of_memory {
        Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key("memory"),
        None => mount.fs_type == "cgroup2",
    };
    process.mountinfo().ok()?.into_iter().filter(is_of_hierarchy).find_map(|mount| {
        let within = Path::new(&cgroup.pathname).strip_prefix(&mount.root).ok()?;
        version.least_free(&mount.mount_point, within)
    })
}

impl Version {
    /// Over a cgroup and all those above it.
    fn least_free(&self, mount: &Path, cgroup: &Path) -> Option<u64> {
        cgroup.ancestors().filter_map(|cgroup| self.free(&mount.join(cgroup))).min()
    }

    fn free(&self, folder: &Path) -> Option<u64> {
        let limit: u64 = fs::read_to_string(folder.join(self.limit_file)).ok()?.trim().parse().ok()?;
        let statistics = fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
        let held =
            statistics.lines().filter_map(|line| line.split_once(' ')).filter(|(key, _)| self.held.contains(key));
        Some(limit.saturating_sub(held.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_counts_on_what_the_others_of_its_job_have_left() {
        for (version, no_limit) in [(V1, "9223372036854771712\n"), (V2, "max\n")] {
            let mount = tempfile::tempdir().unwrap();
            let [private, shared] = version.held;
            let write = |cgroup: &str, limit: &str, held: u64| {
                let folder = mount.path().join(cgroup);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join(version.limit_file), limit).unwrap();
                let statistics = format!("{private} {held}\nfile 250\ntotal_cache 250\n{shared} 5\n{private}_thp 8\n");
                fs::write(folder.join("memory.stat"), statistics).unwrap();
            };
            write("job", "1000\n", 700);
            write("job/task_0", no_limit, 10);
            write("job/task_1", "100\n", 20);
            let free = |cgroup: &str| version.least_free(mount.path(), Path::new(cgroup));
            assert_eq!([free("job/task_0"), free("job/task_1"), free("other")], [Some(295), Some(75), None]);
        }
    }
}
