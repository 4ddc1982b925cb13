//! `+ - * / %`, and `||`.

use sqlparser::ast::BinaryOperator;

use crate::call::{Arguments, Objection, Plain};
use crate::decimal::Decimal;
use crate::functions::{Body, Function, concat};
use crate::types::Types;

pub const NEGATE: Function = numeric(|it, scope| scope.number(Some(it.number(0)?.negated()), 0));

const PLUS: Function = numeric(|it, scope| scope.number(it.number(0)?.plus(it.number(1)?), 0));
const MINUS: Function =
    numeric(|it, scope| scope.number(it.number(0)?.plus(it.number(1)?.negated()), 0));
const TIMES: Function = numeric(|it, scope| scope.number(it.number(0)?.times(it.number(1)?), 0));
const OVER: Function = numeric(|it, scope| scope.number(it.number(0)?.over(divisor(it)?), 0));
const MODULO: Function =
    numeric(|it, scope| scope.number(it.number(0)?.remainder(divisor(it)?), 0));
const CONCAT: Function = Function { takes_null: false, ..concat::FUNCTION };

/// The function that `operator` stands for, if it is one of these.
pub fn of(operator: &BinaryOperator) -> Option<&'static Function> {
    match operator {
        BinaryOperator::Plus => Some(&PLUS),
        BinaryOperator::Minus => Some(&MINUS),
        BinaryOperator::Multiply => Some(&TIMES),
        BinaryOperator::Divide => Some(&OVER),
        BinaryOperator::Modulo => Some(&MODULO),
        BinaryOperator::StringConcat => Some(&CONCAT),
        _ => None,
    }
}

const fn numeric(body: Plain) -> Function {
    let (parameters, returns) = (&[Types::NUMBER], Some(Types::NUMBER));
    Function { parameters, returns, body: Body::Plain(body), ..Function::USUAL }
}

fn divisor(arguments: Arguments<'_, '_>) -> Result<Decimal, Objection> {
    match arguments.number(1)? {
        zero if zero.is_zero() => {
            Err(Objection::Because(1, "division by zero; nullif(x, 0) gives NULL instead".into()))
        }
        divisor => Ok(divisor),
    }
}
