// Java's strings and regular expressions.

const patterns = new Map();
let lastSource = {}, lastPattern;

function compile(java, options) {
  if (options) {
    const letters = Object.entries({ i: 2, m: 8, s: 32 }).filter(([, bit]) => options & bit);
    return compile(`(?${letters.map(([letter]) => letter).join('')})${java}`);
  }
  // Scripts compile on every row, and a comparison is quicker than a hash.
  if (java === lastSource) return lastPattern;
  let pattern = patterns.get(java);
  if (pattern === undefined) {
    if (patterns.size >= 100) patterns.clear();
    patterns.set(java, pattern = new Pattern(host.regex('' + given(java))));
  }
  lastSource = java;
  return lastPattern = pattern;
}

function Pattern(regex) { this.regex = regex; }
Pattern.prototype = {
  __proto__: closed('java.util.regex.Pattern'),
  regex: null,
  matcher(text) { return new Matcher(this.regex, typeof text === 'string' ? text : '' + given(text)); },
};

// `from` is where the search that last matched began, and `next` where the following one will.
function Matcher(regex, text) { this.regex = regex; this.text = text; }
Matcher.prototype = {
  __proto__: closed('java.util.regex.Matcher'),
  regex: null, text: '', from: null, next: 0,
  find() { return this.search(this.next); },
  matches() { return this.search(-1); },
  search(from) {
    const next = this.regex.find(this.text, from);
    this.from = next === undefined ? null : from;
    this.next = next ?? this.next;
    return next !== undefined;
  },
  group(which = 0) {
    if (this.from === null) throw new Error('java.lang.IllegalStateException: there is no match');
    return this.regex.group(this.text, this.from, '' + which) ?? null;
  },
  replaceAll(replacement) { return this.regex.replace(this.text, '' + given(replacement), 0); },
  replaceFirst(replacement) { return this.regex.replace(this.text, '' + given(replacement), 1); },
};

provide('java.util.regex.Pattern', {
  CASE_INSENSITIVE: 2, MULTILINE: 8, DOTALL: 32,
  compile,
  matches: (java, text) => compile(java).matcher(text).matches(),
});

const replaceEach = String.prototype.replaceAll;
define(String.prototype, {
  equals(other) { return this === other; },
  equalsIgnoreCase(other) { return typeof other === 'string' && this.toLowerCase() === other.toLowerCase(); },
  contains(part) { return this.includes(given(part)); },
  isEmpty() { return this === ''; },
  matches(java) { return compile(java).matcher(this).matches(); },
  replaceFirst(java, replacement) { return compile(java).matcher(this).replaceFirst(replacement); },
  replaceAll(java, replacement) {
    return java instanceof RegExp ? replaceEach.call(this, java, replacement) : compile(java).matcher(this).replaceAll(replacement);
  },
});
refuse(String.prototype, 'java.lang.String', 'compareTo compareToIgnoreCase contentEquals getBytes getClass hashCode regionMatches toCharArray');

function format(pattern, ...values) {
  return pattern.replace(/%([-0]?)(\d*)(?:\.(\d+))?([^])/g, (whole, flag, width, precision, letter) => {
    if (letter === '%' || letter === 'n') return letter === 'n' ? '\n' : '%';
    if (values.length === 0) throw new Error(`${whole} has no value to format`);
    const value = values.shift();
    const text = letter === 's' ? String(value).slice(0, precision)
      : letter === 'd' ? String(BigInt(value))
      : letter === 'f' ? String(decimal(value).setScale(Number(precision ?? 6), 'HALF_UP'))
      : unsupported(`${whole} in java.lang.String.format`);
    if (flag !== '0') return flag ? text.padEnd(width) : text.padStart(width);
    return text[0] === '-' ? '-' + text.slice(1).padStart(width - 1, '0') : text.padStart(width, '0');
  });
}

provide('java.lang.String', { valueOf: value => String(value), format });
