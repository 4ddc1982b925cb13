//! The places in a record that hold a user's ID.

use std::borrow::Cow;

use crate::{Kind, Record, Value, ValueError, path};

const TOP_LEVEL: [&str; 4] = ["distinct_id", "original_id", "login_id", "anonymous_id"];
/// Schema records have their IDs among their properties, and the server copies one there.
const AMONG_PROPERTIES: [&str; 2] =
    ["properties.distinct_id", "properties.$track_signup_original_id"];
const IDENTITIES: [&str; 2] = ["identities", "properties.identities"];

impl<'a> Record<'a> {
    /// The project that the record goes to: its own, else its request's, else `default`.
    pub fn project(&self) -> &'a str {
        let names = [self.str("project"), self.request().project.as_deref()];
        names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or("default")
    }

    /// Changes the user ID `old` to `new` wherever the record has it. See [`Record::map_user_ids`].
    pub fn replace_user_id(&mut self, old: &str, new: &str) -> Result<(), ValueError> {
        self.map_user_ids(|id| (id == old).then(|| new.to_owned()))
    }

    /// Replaces each user ID for which `change` gives another, so that an ID and its mirrors stay
    /// alike: `distinct_id`, `original_id`, `login_id`, `anonymous_id` and all the `identities`.
    ///
    /// Of an ID in the form `$identity_mobile+13800000000`, `change` is given the value alone. A
    /// number is given as its text. An ID of any other type is an error.
    pub fn map_user_ids(
        &mut self,
        mut change: impl FnMut(&str) -> Option<String>,
    ) -> Result<(), ValueError> {
        let identities =
            IDENTITIES.map(|path| self.value(path).filter(|it| it.kind() != Kind::Null));
        let is_identity = |name: &str| {
            name.starts_with("$identity_")
                || identities.iter().flatten().flat_map(|it| it.members()).any(|(it, _)| it == name)
        };
        for path in TOP_LEVEL.into_iter().chain(AMONG_PROPERTIES) {
            let Some(id) = self.value(path).map(|id| text_of(id, path)).transpose()?.flatten()
            else {
                continue;
            };
            let changed = match id.split_once('+').filter(|(name, _)| is_identity(name)) {
                Some((name, value)) => change(value).map(|value| format!("{name}+{value}")),
                None => change(&id),
            };
            changed.map(|id| self.set(path, id)).transpose()?;
        }
        for (parent, identities) in IDENTITIES.into_iter().zip(identities) {
            let Some(identities) = identities else { continue };
            if identities.kind() != Kind::Object {
                return Err(ValueError::new(format!(
                    "{parent}: expected an object, found {}",
                    identities.kind()
                )));
            }
            let mut path = String::with_capacity(64);
            for (name, id) in identities.members() {
                parent.clone_into(&mut path);
                path::push(&mut path, &name);
                text_of(id, &path)?
                    .and_then(|id| change(&id))
                    .map(|id| self.set(&path, id))
                    .transpose()?;
            }
        }
        Ok(())
    }
}

/// The error does not quote the value, which may be a secret.
#[inline]
fn text_of<'a>(id: Value<'a>, path: &str) -> Result<Option<Cow<'a, str>>, ValueError> {
    match id.kind() {
        Kind::String => Ok(id.as_str().filter(|text| !text.is_empty())),
        Kind::Number => Ok(Some(id.json().into())),
        Kind::Null => Ok(None),
        other => Err(ValueError::new(format!("{path}: expected an ID, found {other}"))),
    }
}
