//! Which vector instructions to use.

use fearless_simd::Level;

#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    pub name: &'static str,
    pub(super) level: Level,
}

impl SimdLevel {
    /// The levels that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let detected = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("avx512", detected.as_avx512().map(Level::Avx512)),
            ("avx2", detected.as_avx2().map(Level::Avx2)),
            ("sse4.2", detected.as_sse4_2().map(Level::Sse4_2)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("baseline", Some(detected))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    pub fn best() -> Self {
        Self::available()[0]
    }
}
