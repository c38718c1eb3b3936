//! Ownership of isl's reference-counted objects.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};

use crate::{Context, Error, Result};

pub type Raw = *mut c_void;

/// Declares a type that owns one reference to an object, or null after a failure.
macro_rules! object {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $copy:ident, $free:ident) => {
        $(#[$doc])*
        $visibility struct $name<'c> {
            pub(crate) raw: $crate::object::Raw,
            pub(crate) context: &'c $crate::Context,
        }

        unsafe extern "C" {
            fn $copy(object: $crate::object::Raw) -> $crate::object::Raw;
            fn $free(object: $crate::object::Raw) -> $crate::object::Raw;
        }

        impl $name<'_> {
            /// A new reference, for a function that consumes its argument.
            pub(crate) fn share(&self) -> $crate::object::Raw {
                // SAFETY: the object is live or null.
                unsafe { $copy(self.raw) }
            }
        }

        impl Clone for $name<'_> {
            fn clone(&self) -> Self {
                Self { raw: self.share(), context: self.context }
            }
        }

        impl Drop for $name<'_> {
            fn drop(&mut self) {
                // SAFETY: this reference is owned, and not used again.
                unsafe { $free(self.raw) };
            }
        }
    };
}

/// Declares methods that consume a new reference to each operand and own the result.
macro_rules! operations {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($operand:ident: $type:ident),*) -> $result:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        $visibility fn $name(&self $(, $operand: &$type<'c>)*) -> $result<'c> {
            unsafe extern "C" {
                fn $function(this: $crate::object::Raw $(, $operand: $crate::object::Raw)*) -> $crate::object::Raw;
            }
            $(assert!(std::ptr::eq(self.context, $operand.context));)*
            // SAFETY: the function takes its arguments and gives its result, and accepts null.
            $result { raw: unsafe { $function(self.share() $(, $operand.share())*) }, context: self.context }
        }
    )*};
}

pub(crate) use {object, operations};

object!(pub Value, isl_val_copy, isl_val_free);
object!(pub Name, isl_id_copy, isl_id_free);

unsafe extern "C" {
    fn isl_val_int_from_si(context: Raw, value: c_long) -> Raw;
    fn isl_val_is_int(value: Raw) -> c_int;
    fn isl_val_cmp_si(value: Raw, other: c_long) -> c_int;
    fn isl_val_get_num_si(value: Raw) -> c_long;
    fn isl_id_alloc(context: Raw, name: *const c_char, user: *mut c_void) -> Raw;
    fn isl_id_get_name(id: Raw) -> *const c_char;
}

impl<'c> Value<'c> {
    pub fn new(context: &'c Context, value: i64) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { isl_val_int_from_si(context.raw, value) }, context }
    }

    /// `None` for an infinity or NaN, which are the bounds of unbounded and empty sets.
    pub fn integer(&self) -> Result<Option<i64>> {
        // SAFETY: `isl_val_is_int` reports null, and the other calls follow it.
        unsafe {
            if !self.context.truth(isl_val_is_int(self.raw))? {
                Ok(None)
            } else if isl_val_cmp_si(self.raw, i64::MAX) > 0 || isl_val_cmp_si(self.raw, -i64::MAX) < 0 {
                Err(Error::Overflow)
            } else {
                Ok(Some(isl_val_get_num_si(self.raw)))
            }
        }
    }
}

/// Names are a letter for their kind and a number.
impl<'c> Name<'c> {
    pub fn new(context: &'c Context, kind: char, number: usize) -> Self {
        let text = CString::new(format!("{kind}{number}")).expect("a name has no NUL");
        // SAFETY: isl copies the text.
        Self { raw: unsafe { isl_id_alloc(context.raw, text.as_ptr(), std::ptr::null_mut()) }, context }
    }

    pub fn parts(&self) -> Result<(char, usize)> {
        if self.raw.is_null() {
            return Err(self.context.error());
        }
        // SAFETY: every identifier here has a name, which lives as long as it does.
        let text = unsafe { CStr::from_ptr(isl_id_get_name(self.raw)) }.to_string_lossy();
        let mut letters = text.chars();
        letters.next().zip(letters.as_str().parse().ok()).ok_or(Error::Invalid)
    }
}
