//! Arrays, tables and host calls.
//!
//! A local array has one row for each index, with an element for each lane.

use super::Body;
use crate::writer::{Hint, Operand, Type, Writes, define, emit};
use roundonce_ir::{Array, DType, LocalId, ParamId, Role, TableId, Update};

impl Body<'_> {
    fn encode(&mut self, ty: DType, value: &Operand) -> Operand {
        self.out.convert("zext", value, Type::stored(ty))
    }

    /// The address of the group's elements of an input or output, and its alignment.
    fn stream(&mut self, id: ParamId) -> (Operand, usize) {
        let (group, ty) = (self.group(), self.module.params[id.index()].ty);
        let address = self.out.element(Type::stored(ty), &group.params[id.index()], group.first);
        (address, if self.style.aligned { ty.size() } else { 1 })
    }

    pub(super) fn load(&mut self, id: ParamId) -> Operand {
        let param = self.module.params[id.index()];
        if param.role == Role::Scalar {
            return self.group().params[id.index()].clone();
        }
        let (address, align) = self.stream(id);
        let stored = self.out.load(Type::stored(param.ty).times(self.style.lanes), &address, align);
        self.out.decode(param.ty, stored)
    }

    pub(super) fn store(&mut self, id: ParamId, value: &Operand) {
        let value = self.out.spread(value, self.style.lanes);
        let stored = self.encode(self.module.params[id.index()].ty, &value);
        let (address, align) = self.stream(id);
        self.out.store(&stored, &address, align);
    }

    fn lane_numbers(&self) -> Operand {
        Type::I32.times(self.style.lanes).vector_of(|lane| lane)
    }

    pub(super) fn index(&mut self) -> Operand {
        let (group, numbers) = (self.group(), self.lane_numbers());
        let first = self.out.resize(group.first, false, 32);
        let [first, last] = [&first, group.last_lane].map(|x| self.out.spread(x, self.style.lanes));
        let lanes = self.out.intrinsic("umin", &[&numbers, &last]);
        self.out.binary("add", &first, &lanes)
    }

    /// Loads from an address in each lane of a mask, and gives zero in the others.
    fn gather(&mut self, ty: DType, addresses: &Operand, mask: &Operand) -> Operand {
        let vector = Type::stored(ty).times(mask.ty.lanes);
        let name = format!("masked.gather.{}.{}", vector.suffix(), addresses.ty.suffix());
        let args = [addresses, &Type::I32.constant(ty.size() as u64), mask, &vector.constant(0)];
        let call = self.out.intrinsic_call(vector, &name, &args);
        define!(self.out, vector, "{call}")
    }

    pub(super) fn lookup(&mut self, id: TableId, index: &Operand) -> Operand {
        let table = &self.module.tables[id.index()];
        let start =
            Type::pointer(self.style.table_space).named(format!("@roundonce.table{}", id.0));
        let index = self.out.with_constant("and", index, table.entries.len() as u64 - 1);
        let address = self.out.element(Type::of(table.ty), &start, &index);
        match index.ty.lanes {
            1 => self.out.load(Type::of(table.ty), &address, table.ty.size()),
            lanes => self.gather(table.ty, &address, &Type::BOOL.times(lanes).constant(1)),
        }
    }

    pub(super) fn clear_locals(&mut self) {
        let module = self.module;
        for (number, local) in module.locals.iter().enumerate().filter(|it| module.clears(it.0)) {
            let range = [0, local.length.into()].map(|bound| Type::I32.constant(bound));
            self.count(range.each_ref(), 1, Hint::None, |this, index| {
                let (row, address) = this.row(Array::Local(LocalId(number as u32)), index);
                this.out.store(&row.constant(0), &address, local.ty.size());
            });
        }
    }

    /// The type and the address of what the group has at one index of an array.
    fn row(&mut self, array: Array, index: &Operand) -> (Type, Operand) {
        let ty = Type::stored(self.module.element_type(array));
        let (row, start) = match array {
            Array::Buffer(id) => (ty, &self.group().params[id.index()]),
            Array::Local(id) => (ty.times(self.style.lanes), &self.group().locals[id.index()]),
            Array::Shared(_) => unreachable!("only a device runs groups"),
        };
        (row, self.out.element(row, start, index))
    }

    /// The address of each lane's element.
    fn addresses(&mut self, array: Array, index: &Operand) -> Operand {
        let index = self.out.spread(index, self.style.lanes);
        let Array::Local(id) = array else { return self.row(array, &index).1 };
        let row = self.out.with_constant("mul", &index, self.style.lanes.into());
        let position = self.out.binary("add", &row, &self.lane_numbers());
        let ty = Type::stored(self.module.element_type(array));
        self.out.element(ty, &self.group().locals[id.index()], &position)
    }

    pub(super) fn read(&mut self, array: Array, args: &[Operand], consecutive: bool) -> Operand {
        let ty = self.module.element_type(array);
        let stored = if are_scalars(args) {
            let (row, address) = self.row(array, &args[1]);
            let load = |this: &mut Self| vec![this.out.load(row, &address, ty.size())];
            self.when(&args[0], Hint::None, &[row.constant(0)], load).remove(0)
        } else if consecutive && matches!(array, Array::Buffer(_)) {
            self.read_consecutive(array, args)
        } else {
            let (mask, addresses) = (self.active_where(&args[0]), self.addresses(array, &args[1]));
            self.gather(ty, &addresses, &mask)
        };
        self.out.decode(ty, stored)
    }

    /// One load, unless a lane is idle or repeats the last invocation.
    fn read_consecutive(&mut self, array: Array, args: &[Operand]) -> Operand {
        let (ty, lanes) = (self.module.element_type(array), self.style.lanes);
        let mask = self.active_where(&args[0]);
        let idle = self.out.with_constant("xor", &mask, 1);
        let (any_idle, last) = (self.any(&idle), Type::I32.constant((lanes - 1).into()));
        let partial = self.out.compare("icmp ne", self.group().last_lane, &last);
        let one_by_one = self.out.binary("or", &any_idle, &partial);
        let read = |this: &mut Self, one_by_one: bool| {
            if one_by_one {
                let addresses = this.addresses(array, &args[1]);
                return vec![this.gather(ty, &addresses, &mask)];
            }
            let first = this.out.lane(&args[1], &Type::I32.constant(0));
            let (element, address) = this.row(array, &first);
            vec![this.out.load(element.times(lanes), &address, ty.size())]
        };
        self.choose(&one_by_one, Hint::Cold, read).remove(0)
    }

    pub(super) fn write(&mut self, array: Array, args: &[Operand]) {
        let (ty, lanes) = (self.module.element_type(array), self.style.lanes);
        let stored = self.encode(ty, &args[2]);
        let agreeing = if matches!(array, Array::Local(_)) { &args[..2] } else { args };
        if !are_scalars(agreeing) {
            let (mask, addresses) = (self.active_where(&args[0]), self.addresses(array, &args[1]));
            let stored = self.out.spread(&stored, lanes);
            let name = format!("masked.scatter.{}.{}", stored.ty.suffix(), addresses.ty.suffix());
            let args = [&stored, &addresses, &Type::I32.constant(ty.size() as u64), &mask];
            let call = self.out.intrinsic_call("void", &name, &args);
            return emit!(self.out, "{call}");
        }
        let (row, address) = self.row(array, &args[1]);
        self.when(&args[0], Hint::None, &[], |this| {
            let mut new = this.out.spread(&stored, row.lanes);
            if row.lanes > 1 {
                let old = this.out.load(row, &address, ty.size());
                new = this.out.select(&this.active, &new, &old);
            }
            this.out.store(&new, &address, ty.size());
            Vec::new()
        });
    }

    pub(super) fn atomic(&mut self, update: Update, buffer: ParamId, args: &[Operand]) {
        let ty = self.module.params[buffer.index()].ty;
        let name = match (update, ty.is_signed()) {
            (Update::Add | Update::AddUnshared, _) => "add",
            (Update::Min, true) => "min",
            (Update::Min, false) => "umin",
            (Update::Max, true) => "max",
            (Update::Max, false) => "umax",
            (Update::And, _) => "and",
            (Update::Or, _) => "or",
            (Update::Xor, _) => "xor",
        };
        let mask = self.active_where(&args[0]);
        self.each_lane(&mask, |this, lane| {
            let [index, value] = [1, 2].map(|position| this.out.lane(&args[position], lane));
            let (address, align) = (this.row(Array::Buffer(buffer), &index).1, ty.size());
            define!(
                this.out,
                value.ty,
                "atomicrmw {name} {address}, {value} monotonic, align {align}"
            );
        });
    }

    /// The function runs in the kernel's floating-point state, which is the one that Rust assumes.
    pub(super) fn call_host(&mut self, id: ParamId, args: &[Operand]) -> Operand {
        let (function, lanes) = (&self.group().params[id.index()], self.style.lanes);
        let convention = self.style.host_convention;
        // A row of words for the results, and one for each argument.
        let row = Type::I64.times(lanes);
        let results = self.out.allocate(8 * lanes as usize * (1 + args.len()), 8, 0);
        self.out.store(&row.constant(0), &results, 8);
        for (position, arg) in (1..).zip(args) {
            let bits = self.out.convert("bitcast", arg, Type::integer(arg.ty.bits()));
            let word = self.out.resize(&bits, false, 64);
            let words = self.out.spread(&word, lanes);
            let address = self.out.element(row, &results, &Type::I32.constant(position));
            self.out.store(&words, &address, 8);
        }
        self.each_lane(&self.active.clone(), |Body { out, .. }, lane| {
            let result = out.element(Type::I64, &results, lane);
            let words = out.element(row, &result, &Type::I32.constant(1));
            let code = out.load(Type::POINTER, function, 8).name;
            let word = define!(
                out,
                Type::I64,
                "call {convention} i64 {code}({function}, {words}, i64 {lanes})"
            );
            out.store(&word, &result, 8);
        });
        // The lanes that repeat the last invocation must get its result too.
        let last_lane = self.group().last_lane;
        let words = self.out.load(row, &results, 8);
        let last_word = self.out.lane(&words, last_lane);
        let [last_lane, last_word] = [last_lane, &last_word].map(|x| self.out.spread(x, lanes));
        let own = self.out.compare("icmp ule", &self.lane_numbers(), &last_lane);
        let words = self.out.select(&own, &words, &last_word);
        let ty = self.module.params[id.index()].ty;
        let bits = self.out.resize(&words, false, ty.bits());
        self.out.convert("bitcast", &bits, Type::of(ty))
    }
}

fn are_scalars(operands: &[Operand]) -> bool {
    operands.iter().all(|operand| operand.ty.lanes == 1)
}
