//! The values of the libm functions, and what they do to `errno`.

use super::Errno;
use crate::Scalar;
use crate::math::Routine;
use libm::Libm;

macro_rules! evaluator {
    ($function:ident, $float:ty) => {
        evaluator!($function, $float;
            fabs floor ceil trunc round rint sqrt cbrt atan tanh asinh erf sin cos tan asin acos acosh exp exp2 expm1
            sinh cosh erfc log log2 log10 log1p atanh tgamma;
            copysign fmin fmax fdim fmod remainder hypot atan2 pow);
    };
    ($function:ident, $float:ty; $($unary:ident)+; $($binary:ident)+) => {
        fn $function(name: &str, args: &[f64]) -> f64 {
            let arg = |position: usize| args[position] as $float;
            f64::from(match name {
                $(stringify!($unary) => Libm::<$float>::$unary(arg(0)),)+
                $(stringify!($binary) => Libm::<$float>::$binary(arg(0), arg(1)),)+
                "nearbyint" => Libm::<$float>::rint(arg(0)),
                "fma" => Libm::<$float>::fma(arg(0), arg(1), arg(2)),
                _ => unreachable!("a test calls every routine"),
            })
        }
    };
}

evaluator!(single, f32);
evaluator!(double, f64);

pub fn call(routine: &Routine, args: &[f64], scalar: Scalar) -> (f64, Option<Errno>) {
    let result = if scalar == Scalar::F32 { single(routine.name, args) } else { double(routine.name, args) };
    let is_invalid = result.is_nan() && !args.iter().any(|arg| arg.is_nan());
    let zero_is_underflow = match routine.name {
        "exp" | "exp2" | "erfc" | "tgamma" => true,
        "pow" | "atan2" => args[0] != 0.0,
        _ => false,
    };
    let is_out_of_range = result.is_infinite() || (result == 0.0 && zero_is_underflow);
    let errno = if routine.domain_error && is_invalid {
        Some(Errno::Domain)
    } else {
        (routine.range_error && is_out_of_range && args.iter().all(|arg| arg.is_finite())).then_some(Errno::Range)
    };
    (result, errno)
}
