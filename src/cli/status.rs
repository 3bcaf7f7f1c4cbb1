//! The exit statuses. clap gives 2 after bad usage.

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const INTERRUPTED: u8 = 130;

pub fn of(has_succeeded: bool) -> u8 {
    if has_succeeded { SUCCESS } else { FAILURE }
}
