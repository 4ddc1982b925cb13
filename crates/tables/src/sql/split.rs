/// Splits SQL at each `separator` that is outside quotes and brackets.
pub fn split_list(sql: &str, separator: char) -> Vec<&str> {
    let (mut quote, mut depth) = (None, 0);
    let separates = |character: char| {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            (None, _) => return depth == 0 && character == separator,
        }
        false
    };
    sql.split(separates).map(str::trim).filter(|item| !item.is_empty()).collect()
}

#[test]
fn splits_only_the_outermost_list() {
    let items = split_list("t_[0-1], `a,b`,(SELECT 1, ')') c,", ',');
    assert_eq!(items, ["t_[0-1]", "`a,b`", "(SELECT 1, ')') c"]);
}
