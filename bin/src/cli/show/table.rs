//! Text in columns, measured as a terminal shows it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wakeful_protocol::text;

const MAX_CELL_CHARS: usize = 500;

/// One line for each row, with the columns lined up.
pub(super) fn align(rows: &[Vec<String>]) -> Vec<String> {
    let clean = |row: &Vec<String>| row.iter().map(|cell| text::one_line(cell, MAX_CELL_CHARS)).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(clean).collect();
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.width())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(widest).collect();
    let pad = |(cell, width): (&String, &usize)| format!("{cell}{}", " ".repeat(width - cell.width() + 2));
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .map(pad)
                .collect::<String>()
                .trim_end()
                .to_owned()
        })
        .collect()
}

/// One printable line of at most `width` columns.
pub(in crate::cli) fn fit(words: &str, width: usize) -> String {
    let line = text::one_line(words, usize::MAX);
    if line.width() <= width {
        return line;
    }
    let mut cut = String::new();
    let mut used = 0;
    for c in line.chars() {
        used += c.width().unwrap_or(0);
        if used >= width {
            break;
        }
        cut.push(c);
    }
    cut.push('…');
    cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_a_cell_holds() {
        let rows = [["修正", "a"], ["x\x1b[31m\ny", "b"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(align(&rows), ["修正  a", "x y   b"]);
    }

    #[test]
    fn a_line_is_cut_by_columns() {
        assert_eq!([fit("修正修正", 8), fit("修正修正", 6)], ["修正修正", "修正…"]);
    }
}
