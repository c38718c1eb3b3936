//! Prints the plain UIR of a file's loops, or why each is refused: `cargo run -p uirc-frontend --example lift -- in.c`.

use uir::LoopId;

fn main() -> Result<(), String> {
    let mut args = std::env::args_os().skip(1);
    let path = args.next().ok_or("usage: lift FILE [-I… -D…]")?;
    let options = frontend::Options { preprocessor_args: args.collect() };
    let unit = frontend::parse(path.as_ref(), &options).map_err(|error| error.to_string())?;
    let mut covered = vec![false; unit.loops().len()];
    for (index, each) in unit.loops().iter().enumerate() {
        covered[index] = each.parent.is_some_and(|parent| covered[parent.0 as usize]);
        if covered[index] {
            continue;
        }
        match unit.lift(LoopId(index as u32)) {
            Ok(frontend::Region { function, site }) => {
                covered[index] = true;
                uir::verify(&function).map_err(|error| format!("{error}\n{function}"))?;
                let list = |all: &[Vec<u8>]| String::from_utf8_lossy(&all.join(&b"; "[..])).into_owned();
                let macros: Vec<_> = site.macros.iter().map(|each| &each.name).collect();
                println!(
                    "{function}\narguments: {}\nchecks: {}\nmacros: {macros:?}\n",
                    list(&site.arguments),
                    list(&site.checks)
                );
            }
            Err(refusal) => println!("refused: {} line {}: {}\n", each.function, each.line, refusal.reason),
        }
    }
    Ok(())
}
