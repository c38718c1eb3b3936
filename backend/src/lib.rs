//! Prints UIR as C and splices it into the user's file.
