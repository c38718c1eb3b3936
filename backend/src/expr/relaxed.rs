//! What fast math may use in place of exact arithmetic: fused multiply-adds, and glibc's vector functions.

use itertools::Itertools;
use uir::math::Routine;
use uir::{BinaryOp, Expr, Isa, Type};

use crate::printer::Printer;
use crate::value::{Value, float_suffix, lane_letters};

impl Printer<'_> {
    /// `a * b + c`, in one instruction where there is one.
    pub(super) fn multiply_add(&mut self, args: &[Expr], ty: Type) -> Value {
        let args = [0, 1, 2].map(|at| self.expr(&args[at]));
        if ty.is_vector() && self.has_avx_for(ty) {
            return self.fused(&args);
        }
        let product = self.binary(BinaryOp::Mul, &args[0], &args[1]);
        self.binary(BinaryOp::Add, &product, &args[2])
    }

    pub(super) fn fused(&mut self, args: &[Value; 3]) -> Value {
        let ty = args[0].ty();
        self.apply("fused", ty, args, |printer, params| {
            let template = format!("vfmadd231{} %2, %1, %0", lane_letters(ty.scalar));
            let class = if printer.scope.isa == Isa::Avx512 { 'v' } else { 'x' };
            let inputs = params[..2].iter().map(|factor| printer.operand(factor)).join(", ");
            format!("__asm__(\"{template}\" : \"+{class}\"({0}) : {inputs});\nreturn {0};", params[2])
        })
    }

    /// Statements that return the result of libmvec, where it has a function for these vectors.
    pub(super) fn vector_library(&mut self, routine: &Routine, args: &[Value], mask: Option<&Value>) -> String {
        let ty = args[0].ty();
        let class = match (ty.lanes * ty.scalar.bytes(), self.scope.isa) {
            (16, _) => 'b',
            (32, Isa::Avx2 | Isa::Avx512) => 'd',
            (64, Isa::Avx512) => 'e',
            _ => return String::new(),
        };
        let symbol =
            format!("_ZGV{class}N{}{}_{}{}", ty.lanes, "v".repeat(args.len()), routine.name, float_suffix(ty.scalar));
        // Idle lanes get an argument that keeps the library off its slow path.
        let one = self.number(1, ty);
        let values = args.iter().map(|arg| mask.map_or(arg.clone(), |mask| self.select(mask, arg, &one))).join(", ");
        let name = self.type_name(ty);
        let params = vec![name.as_str(); args.len()].join(", ");
        format!(
            "#if defined __x86_64__ && defined __gnu_linux__\nextern {name} uir{symbol}({params}) __asm__(\"{symbol}\");\n\
             return uir{symbol}({values});\n#endif\n"
        )
    }
}
