use crate::{Value, path};

/// Visits the path and value of each field in `value` that holds no further field. `path` is that
/// of `value`, and is left as it was.
pub fn for_each_leaf<'a>(
    value: Value<'a>,
    path: &mut String,
    visit: &mut impl FnMut(&str, Value<'a>),
) {
    let (members, parent_len) = (value.members_by_key(), path.len());
    if members.is_empty() {
        visit(path, value);
    }
    for (key, member) in members {
        path::push(path, &key);
        for_each_leaf(member, path, visit);
        path.truncate(parent_len);
    }
}
