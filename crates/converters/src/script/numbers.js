// Java's numbers. A long is a plain number up to 2^53, and a BigInt beyond.

const MAX_EXACT = 2n ** 53n;
const ROUNDINGS = ['UP', 'DOWN', 'CEILING', 'FLOOR', 'HALF_UP', 'HALF_DOWN', 'HALF_EVEN', 'UNNECESSARY'];
const long = whole => -MAX_EXACT <= whole && whole <= MAX_EXACT ? Number(whole) : whole;
const size = whole => whole < 0n ? -whole : whole;
const ten = power => 10n ** BigInt(power);

function rounded(dividend, divisor, mode = 'UNNECESSARY') {
  const quotient = dividend / divisor, twice = 2n * size(dividend % divisor), whole = size(divisor);
  if (twice === 0n) return quotient;
  const sign = (dividend < 0n) === (divisor < 0n) ? 1n : -1n;
  const isAway = {
    UP: true, DOWN: false, CEILING: sign > 0n, FLOOR: sign < 0n, HALF_UP: twice >= whole, HALF_DOWN: twice > whole,
    HALF_EVEN: twice > whole || (twice === whole && quotient % 2n !== 0n),
  }[ROUNDINGS[mode] ?? mode];
  if (isAway === undefined) throw new RangeError('java.lang.ArithmeticException: rounding is necessary');
  return isAway ? quotient + sign : quotient;
}

function decimal(value) {
  if (value instanceof Decimal) return value;
  const parts = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,4}))?$/.exec(String(given(value)));
  if (parts === null) throw new Error(`expected a number, found ${JSON.stringify(String(value))}`);
  return new Decimal(BigInt(parts[1] + parts[2] + parts[3]), parts[3].length - Number(parts[4] ?? 0));
}

class Decimal {
  digits; places;
  constructor(digits, places) {
    this.digits = places < 0 ? digits * ten(-places) : digits;
    this.places = Math.max(places, 0);
  }
  scale() { return this.places; }
  setScale(places, mode) { return this.divide(1, places, mode ?? 'UNNECESSARY'); }
  add(value) {
    const other = decimal(value), places = Math.max(this.places, other.places);
    return new Decimal(this.digits * ten(places - this.places) + other.digits * ten(places - other.places), places);
  }
  negate() { return new Decimal(-this.digits, this.places); }
  abs() { return new Decimal(size(this.digits), this.places); }
  subtract(value) { return this.add(decimal(value).negate()); }
  multiply(value) {
    const other = decimal(value);
    return new Decimal(this.digits * other.digits, this.places + other.places);
  }
  divide(value, places, mode) {
    const other = decimal(value);
    if (places === undefined) {
      // A quotient that ends at all ends within this many more places.
      const least = Math.max(this.places - other.places, 0);
      return this.divide(other, this.places + 4 * String(other.digits).length, 'UNNECESSARY').trimmed(least);
    }
    if (mode === undefined) return this.divide(other, this.places, places);
    const shift = places + other.places - this.places;
    return new Decimal(rounded(this.digits * ten(Math.max(shift, 0)), other.digits * ten(Math.max(-shift, 0)), mode), places);
  }
  trimmed(least) {
    let { digits, places } = this;
    for (; places > least && digits % 10n === 0n; places--) digits /= 10n;
    return new Decimal(digits, places);
  }
  stripTrailingZeros() { return this.trimmed(0); }
  signum() { return Math.sign(Number(this.digits)); }
  compareTo(value) { return this.subtract(value).signum(); }
  equals(other) { return other instanceof Decimal && String(this) === String(other); }
  longValue() { return this.fitting(64); }
  intValue() { return this.fitting(32); }
  fitting(bits) {
    const whole = this.digits / ten(this.places);
    if (BigInt.asIntN(bits, whole) !== whole) throw new RangeError(`${this} does not fit ${bits} bits`);
    return long(whole);
  }
  doubleValue() { return Number(this.toString()); }
  valueOf() { return this.doubleValue(); }
  // `'' + value` must not round an ID.
  [Symbol.toPrimitive](hint) {
    if (hint === 'string') return this.toString();
    return hint === 'default' && this.places === 0 ? long(this.digits) : this.doubleValue();
  }
  toJSON() { return this.doubleValue(); }
  toFixed(places = 0) { return this.setScale(places, 'HALF_UP').toString(); }
  toPlainString() { return this.toString(); }
  toString() {
    const text = String(size(this.digits)).padStart(this.places + 1, '0'), point = text.length - this.places;
    return (this.digits < 0n ? '-' : '') + text.slice(0, point) + (this.places ? '.' : '') + text.slice(point);
  }
}
Object.setPrototypeOf(Decimal.prototype, closed('java.math.BigDecimal'));

for (const { prototype } of [Number, BigInt]) {
  for (const method of ['intValue', 'longValue', 'doubleValue', 'compareTo', 'signum', 'setScale', 'toPlainString']) {
    define(prototype, { [method](...values) { return decimal(this)[method](...values); } });
  }
  // Java has these on BigInteger, whose results are whole.
  for (const method of ['add', 'subtract', 'multiply', 'divide']) {
    define(prototype, {
      [method](other, ...rest) {
        const isWhole = rest.length === 0 && !(other instanceof Decimal) && decimal(this).places + decimal(other).places === 0;
        const result = decimal(this)[method](other, ...isWhole && method === 'divide' ? [0, 'DOWN'] : rest);
        return isWhole ? long(result.digits) : result;
      },
    });
  }
  define(prototype, { equals(other) { return typeof other !== 'string' && this == other; } });
  refuse(prototype, 'java.math.BigInteger', 'abs negate mod remainder pow floatValue shortValue getClass hashCode');
}

const inBase10 = (text, radix = 10) => radix === 10 ? '' + given(text) : unsupported('a radix in java.lang.Integer.parseInt');
const parseLong = (text, radix) => long(BigInt(host.long(inBase10(text, radix))));
const parseInteger = (text, radix) => host.int(typeof text === 'string' && radix === undefined ? text : inBase10(text, radix));
const parseDouble = text => host.double('' + given(text));
provide('java.lang.Integer', { parseInt: parseInteger, valueOf: parseInteger, MAX_VALUE: 2147483647, MIN_VALUE: -2147483648 });
provide('java.lang.Long', { parseLong, valueOf: parseLong });
provide('java.lang.Double', { parseDouble, valueOf: parseDouble });
provide('java.math.RoundingMode', Object.fromEntries(ROUNDINGS.map(mode => [mode, mode])));
provide('java.math.BigDecimal', {
  ...Object.fromEntries(ROUNDINGS.map((mode, number) => [`ROUND_${mode}`, number])),
  ZERO: new Decimal(0n, 0), ONE: new Decimal(1n, 0), TEN: new Decimal(10n, 0),
  valueOf: (value, places = 0) => decimal(value).multiply(new Decimal(1n, places)),
}, function (value) { return decimal(value); });
