//! The places in a record that hold a user's ID.

use std::borrow::Cow;

use crate::{Kind, Record, Value, ValueError, path};

/// Schema records have their IDs among their properties, and the server copies one there.
const FIELDS: [&str; 6] = [
    "distinct_id",
    "original_id",
    "login_id",
    "anonymous_id",
    "properties.distinct_id",
    "properties.$track_signup_original_id",
];
const IDENTITIES: [&str; 2] = ["identities", "properties.identities"];

/// One place that has a user's ID.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct UserId<'a, 't> {
    pub value: Value<'a>,
    /// What comes before the plus, if the value has the form `name+id`.
    pub name: Option<&'t str>,
    pub id: &'t str,
    /// Its path, or that of the identities and its key among them.
    field: &'static str,
    identity: Option<&'t str>,
}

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
        let mut changes = Vec::new();
        self.for_each_user_id(|user| {
            let named = |id| user.name.map(|name| format!("{name}+{id}")).unwrap_or(id);
            changes.extend(change(user.id).map(|id| (user.path(), named(id))));
        })?;
        changes.into_iter().try_for_each(|(path, id)| self.set(&*path, id))
    }

    /// Visits the IDs that [`Record::map_user_ids`] would.
    #[doc(hidden)]
    #[inline]
    pub fn for_each_user_id(
        &self,
        mut visit: impl FnMut(UserId<'a, '_>),
    ) -> Result<(), ValueError> {
        let identities = [self.value(IDENTITIES[0]), self.value(IDENTITIES[1])];
        let is_identity = |name: &str| {
            name.starts_with("$identity_")
                || identities.iter().flatten().flat_map(|it| it.members()).any(|(it, _)| it == name)
        };
        for field in FIELDS {
            let Some(value) = self.value(field) else { continue };
            let mut user = UserId { value, name: None, id: "", field, identity: None };
            let Some(text) = user.text()? else { continue };
            (user.name, user.id) = match text.split_once('+').filter(|(name, _)| is_identity(name))
            {
                Some((name, id)) => (Some(name), id),
                None => (None, &*text),
            };
            visit(user);
        }
        for (field, identities) in IDENTITIES.into_iter().zip(identities) {
            let Some(identities) = identities.filter(|it| it.kind() != Kind::Null) else {
                continue;
            };
            if identities.kind() != Kind::Object {
                let found = identities.kind();
                return Err(ValueError::new(format!("{field}: expected an object, found {found}")));
            }
            for (name, value) in identities.members() {
                let user = UserId { value, name: None, id: "", field, identity: Some(&name) };
                if let Some(text) = user.text()? {
                    visit(UserId { id: &text, ..user });
                }
            }
        }
        Ok(())
    }
}

impl<'a> UserId<'a, '_> {
    fn path(&self) -> Cow<'static, str> {
        let Some(identity) = self.identity else { return self.field.into() };
        let mut path = self.field.to_owned();
        path::push(&mut path, identity);
        path.into()
    }

    /// The error does not quote the value, which may be a secret.
    #[inline]
    fn text(&self) -> Result<Option<Cow<'a, str>>, ValueError> {
        match self.value.kind() {
            Kind::String => Ok(self.value.as_str().filter(|text| !text.is_empty())),
            Kind::Number => Ok(Some(self.value.json().into())),
            Kind::Null => Ok(None),
            other => {
                Err(ValueError::new(format!("{}: expected an ID, found {other}", self.path())))
            }
        }
    }
}
