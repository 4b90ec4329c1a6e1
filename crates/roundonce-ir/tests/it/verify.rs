use roundonce_ir::{
    DType, FunctionId, Inst, Kind, Module, Op, ParamId, Role, TableId, Value, verify,
};

const SOUND: &str = "version 1
input @x: u32
output @y: u32
table @t: u32 = [1, 2]
function @f (%v: u32) {
  %r = lookup @t, %v
  yield %r
}
function @g (%v: u32) {
  %r = call @f, %v
  yield %r
}
kernel {
  %x = load @x
  %c = eq %x, u32:0
  %a = if %c {
    %n = not %x
    yield %n
  } else {
    yield %x
  }
  %b = loop %a (%s) {
    yield bool:false, %s
  }
  store @y, %b
}";

const LOAD: usize = 0;
const EQ: usize = 1;
const IF: usize = 2;
const LOOP: usize = 3;
const STORE: usize = 4;

fn insts(module: &mut Module) -> &mut Vec<Inst> {
    &mut module.kernel.body.insts
}

#[track_caller]
fn refuses(expected: &str, damage: impl FnOnce(&mut Module)) {
    let mut module: Module = SOUND.parse().unwrap();
    damage(&mut module);
    let error = verify(&module).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}\n{module}");
    assert!(module.to_string().contains("kernel"));
}

#[test]
fn values() {
    refuses("does not exist", |m| insts(m)[EQ].args[0] = Value(99));
    refuses("does not exist", |m| insts(m)[EQ].results[0] = Value(99));
    refuses("instruction 0 of the kernel: value 0 is used before", |m| insts(m).swap(LOAD, EQ));
    refuses("defined twice", |m| insts(m)[IF].results = insts(m)[LOAD].results.clone());
    refuses("is a constant", |m| insts(m)[IF].results[0] = insts(m)[EQ].args[1]);
    refuses("outside its block", |m| insts(m)[STORE].args = insts(m)[IF].blocks[0].yields.clone());
    refuses("used before", |m| insts(m)[IF].blocks[1].yields = insts(m)[IF].results.clone());
}

#[test]
fn types() {
    refuses("`div` does not take (u32, u32)", |m| insts(m)[EQ].kind = Kind::Op(Op::DIV));
    refuses("results must be (u32), not (bool)", |m| insts(m)[EQ].kind = Kind::Op(Op::ADD));
    refuses("must be (u8), not (u32)", |m| m.params[1].ty = DType::U8);
    refuses("must be (u64), not (u32)", |m| m.tables[0].ty = DType::F64);
}

#[test]
fn control_flow() {
    refuses("must be (bool)", |m| insts(m)[IF].args = insts(m)[LOAD].results.clone());
    refuses("has 2 blocks, not 1", |m| insts(m)[IF].blocks.truncate(1));
    refuses("has 0 blocks, not 1", |m| insts(m)[EQ].blocks.push(Default::default()));
    refuses("second block must be (u32), not ()", |m| insts(m)[IF].blocks[1].yields.clear());
    refuses("block parameters must be ()", |m| insts(m)[LOOP].args.clear());
    refuses("yields must be (bool, u32)", |m| insts(m)[LOOP].blocks[0].yields.reverse());
    refuses("have no parameters", |m| {
        let param = m.kernel.new_value(DType::U8);
        insts(m)[IF].blocks[0].params.push(param);
    });
}

#[test]
fn functions_and_tables() {
    refuses("only an earlier", |m| m.functions[1].body.insts[0].kind = Kind::Call(FunctionId(1)));
    refuses("arguments must be (u32), not ()", |m| m.functions[1].body.insts[0].args.clear());
    refuses("is taken", |m| m.functions[1].name = "f".into());
    refuses("is not a name", |m| m.functions[1].name = "a b".into());
    refuses("has no name", |m| m.kernel.name = "k".into());
    refuses("yields nothing", |m| m.kernel.body.yields.push(Value(0)));
    refuses("no such table", |m| m.functions[0].body.insts[0].kind = Kind::Lookup(TableId(1)));
    refuses("power of two", |m| m.tables[0].entries.clear());
    refuses("does not fit", |m| m.tables[0].entries[0] = 1 << 32);
    refuses("32 or 64 bits", |m| m.tables[0].ty = DType::U16);
}

#[test]
fn memory() {
    refuses("no such parameter", |m| insts(m)[LOAD].kind = Kind::Load(ParamId(2)));
    refuses("cannot be loaded", |m| m.params[0].role = Role::Output);
    refuses("only an output", |m| m.params[1].role = Role::Input);
    refuses("never stored", |m| insts(m).truncate(STORE));
    refuses("stored twice", |m| insts(m).extend_from_within(STORE..));
    refuses("a load follows a store", |m| {
        let mut load = insts(m)[LOAD].clone();
        load.results[0] = m.kernel.new_value(DType::U32);
        insts(m).push(load);
    });
    refuses("outermost block", |m| {
        let mut store = insts(m).remove(STORE);
        store.args = insts(m)[LOAD].results.clone();
        insts(m)[IF].blocks[0].insts.push(store);
    });
}
