//! `tg-drift`.

use super::Tool;
use super::console::Console;
use super::flags::Common;
use crate::error::{Error, Result};
use clap::Parser;

#[derive(Parser)]
#[command(name = "tg-drift", version)]
pub struct Drift {
    #[command(flatten)]
    common: Common,
}

impl Tool for Drift {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, _: &'static Console) -> Result<u8> {
        Err(Error::new("this tool is not built yet"))
    }
}
