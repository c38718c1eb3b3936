//! Numbers. One without a suffix takes the type that its place expects, or else `i64` or `f64`.

use crate::{Expr, ExprKind, Scalar};

const SIGN: u64 = 1 << 63;
const FRACTION: u64 = (1 << 52) - 1;
const QUIET: u64 = 1 << 51;

/// Whether the expression is written as one `Number` token, perhaps after a minus sign.
pub fn is_number(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Int(_) | ExprKind::Float(_)) && expr.ty.scalar != Scalar::Bool
}

pub fn print_int(value: i128, scalar: Scalar, expected: Option<Scalar>) -> String {
    match scalar {
        Scalar::Bool => (value != 0).to_string(),
        _ => suffixed(value.to_string(), scalar, expected.unwrap_or(Scalar::I64)),
    }
}

pub fn print_float(bits: u64, scalar: Scalar, expected: Option<Scalar>) -> String {
    let sign = if bits & SIGN == 0 { "" } else { "-" };
    let magnitude = f64::from_bits(bits).abs();
    let digits = match bits & FRACTION {
        QUIET if magnitude.is_nan() => "nan".into(),
        payload if magnitude.is_nan() => format!("nan:{payload}"),
        _ if scalar == Scalar::F32 => format!("{:?}", magnitude as f32),
        _ => format!("{magnitude:?}"),
    };
    suffixed(format!("{sign}{digits}"), scalar, expected.unwrap_or(Scalar::F64))
}

fn suffixed(digits: String, scalar: Scalar, implied: Scalar) -> String {
    if scalar == implied { digits } else { format!("{digits}_{scalar}") }
}

/// The constant with these digits, if the type has it.
pub fn read(negative: bool, digits: &str, scalar: Scalar) -> Option<Expr> {
    if scalar.is_integer() {
        let magnitude: i128 = digits.parse().ok()?;
        let value = if negative { -magnitude } else { magnitude };
        return (scalar.wrap(value) == value).then(|| Expr::int(value, scalar));
    }
    let magnitude = match (digits.strip_prefix("nan"), scalar) {
        (Some(payload), Scalar::F32 | Scalar::F64) => {
            let payload = payload.strip_prefix(':').map_or(Some(QUIET), |payload| payload.parse().ok())?;
            (1..=FRACTION).contains(&payload).then_some(f64::INFINITY.to_bits() | payload)?
        }
        (None, Scalar::F32) => f64::from(digits.parse::<f32>().ok()?).to_bits(),
        (None, Scalar::F64) => digits.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    let overflows = magnitude == f64::INFINITY.to_bits() && digits != "inf";
    (!overflows).then(|| Expr::new(ExprKind::Float(if negative { magnitude | SIGN } else { magnitude }), scalar))
}

/// The type of a number that has no suffix and stands where no type is expected.
pub fn default_type(digits: &str) -> Scalar {
    if digits.bytes().all(|byte| byte.is_ascii_digit()) { Scalar::I64 } else { Scalar::F64 }
}
