//! Tests of the whole compiler. They are one program, so that they share the harness and are linked once.

mod commands;
mod dependences;
mod fast_math;
mod harness;
mod launcher;
mod linking;
mod lowering;
mod openmp;
mod programs;
mod reports;
mod stages;
