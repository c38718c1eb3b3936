//! The value and type of a number or character constant.

use super::tree::ExprKind;
use super::types::Arithmetic;
use crate::text::unescape;

pub fn number(text: &str) -> Option<(ExprKind, Arithmetic)> {
    let text = text.replace('\'', "").to_ascii_lowercase();
    let is_float = if text.starts_with("0x") { text.contains('p') } else { text.contains(['.', 'e']) };
    if is_float { float(&text) } else { integer(&text) }
}

fn integer(text: &str) -> Option<(ExprKind, Arithmetic)> {
    use Arithmetic::*;
    let (digits, suffix) = text.split_at(text.find(['u', 'l']).unwrap_or(text.len()));
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let longs = ["", "l", "ll"].iter().position(|each| *each == suffix.trim_matches('u'))?;
    let allowed = |ty: &Arithmetic| {
        if suffix.contains('u') { !ty.scalar().is_signed() } else { radix != 10 || ty.scalar().is_signed() }
    };
    let mut types =
        [Int, Unsigned, Long, UnsignedLong, LongLong, UnsignedLongLong].into_iter().skip(2 * longs).filter(allowed);
    Some((ExprKind::Int(value), types.find(|ty| value <= ty.scalar().range().1)?))
}

fn float(text: &str) -> Option<(ExprKind, Arithmetic)> {
    let (digits, ty) = match (text.strip_suffix('f'), text.strip_suffix('l')) {
        (Some(digits), _) => (digits, Arithmetic::Float),
        (_, Some(digits)) => (digits, Arithmetic::LongDouble),
        _ => (text, Arithmetic::Double),
    };
    let value = match digits.strip_prefix("0x") {
        Some(digits) => hexadecimal(digits)?,
        None if ty == Arithmetic::Float => digits.parse::<f32>().ok()?.into(),
        None => digits.parse().ok()?,
    };
    let kind = match ty {
        Arithmetic::LongDouble => ExprKind::LongDouble(digits.into()),
        Arithmetic::Float => ExprKind::Float((value as f32).into()),
        _ => ExprKind::Float(value),
    };
    Some((kind, ty))
}

/// Only values that a `double` holds exactly, so that nothing is rounded twice.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    let scale = |value: f64, by: i32| value * 2f64.powi(by / 2) * 2f64.powi(by - by / 2);
    let value = scale(mantissa as f64, exponent);
    (scale(value, -exponent) as u128 == mantissa).then_some(value)
}

/// The `int` value of a constant with one narrow character.
pub fn character(text: &str, char_is_signed: bool) -> Option<i128> {
    match unescape(text.strip_prefix('\'')?.strip_suffix('\'')?.as_bytes())[..] {
        [byte] => Some(Arithmetic::Char { signed: char_is_signed }.scalar().wrap(byte.into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        number(text).map_or("none".into(), |(kind, ty)| format!("{kind:?} {}", ty.spelling()))
    }

    #[test]
    fn an_integer_takes_the_first_type_that_holds_it() {
        assert_eq!(read("0xFFFFFFFF"), "Int(4294967295) unsigned");
        assert_eq!(read("4294967295"), "Int(4294967295) long");
        assert_eq!(read("017llu"), "Int(15) unsigned long long");
        assert_eq!(read("3i"), "none");
    }

    #[test]
    fn floats_are_rounded_once() {
        assert_eq!(read("0x1.8p-1f"), "Float(0.75) float");
        assert_eq!(read("0x1p-1074"), "Float(5e-324) double");
        assert_eq!(read("0x1.00000000000008p0"), "none");
        assert_eq!(read("1.00000005960464477539062501f"), "Float(1.0000001192092896) float");
        assert_eq!(read("1e400L"), "LongDouble(\"1e400\") long double");
    }

    #[test]
    fn characters_follow_the_sign_of_char() {
        assert_eq!([true, false].map(|signed| character(r"'\xff'", signed)), [Some(-1), Some(255)]);
        assert_eq!(
            [r"'\n'", r"'\0'", "'ab'", "L'a'"].map(|text| character(text, true)),
            [Some(10), Some(0), None, None]
        );
    }
}
