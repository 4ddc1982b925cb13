//! Passes over pages that have no values. pyarrow writes some, and the library would take the
//! first for the end of its column.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;

pub struct FilledPages(pub Box<dyn PageReader>);

impl PageReader for FilledPages {
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        loop {
            match self.0.peek_next_page()? {
                Some(page) if page.num_levels == Some(0) => self.0.skip_next_page()?,
                page => return Ok(page),
            }
        }
    }

    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.peek_next_page()?;
        self.0.get_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page()?;
        self.0.skip_next_page()
    }
}

impl Iterator for FilledPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
