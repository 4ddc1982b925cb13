// Java's strings and regular expressions.

const POSIX = {
  Lower: 'a-z', Upper: 'A-Z', Alpha: 'a-zA-Z', Digit: '0-9', Alnum: 'a-zA-Z0-9', XDigit: '0-9a-fA-F', ASCII: '\\x00-\\x7f',
  Punct: '!-\\/:-@\\[-`\\{-~', Blank: ' \\t', Space: ' \\t-\\r', Cntrl: '\\x00-\\x1f\\x7f', Graph: '!-~', Print: ' -~',
};
const ANCHORS = { A: '(?<![^])', z: '(?![^])', Z: '(?=\\r?\\n?(?![^]))' };
const quoted = text => text.replace(/[ -\/:-@\[-`{-~]/g, it => '\\x' + it.charCodeAt(0).toString(16));

// Respells a Java pattern for JavaScript, and refuses what that would silently read otherwise.
function translate(java) {
  let flags = '', isInClass = false;
  const bare = java.replace(/^\(\?([ims]+)\)/, (_, letters) => { flags = letters; return ''; });
  const members = (range, isNegated, token) => !isNegated && isInClass ? range
    : isInClass ? unsupported(`${token} within brackets`) : `[${isNegated ? '^' : ''}${range}]`;
  const source = bare.replace(/\\Q[^]*?(\\E|$)|\\[pP]\{[^}]*\}|\\[^]|&&|[[\]$]/g, token => {
    const letter = token[1], name = token.slice(3, -1);
    if (isInClass && (token === '[' || token === '&&')) unsupported(`${token} within the brackets of ${java}`);
    if (token === '[' || token === ']') isInClass = token === '[';
    if (token === '$' && !isInClass && !flags.includes('m')) return ANCHORS.Z;
    if (token[0] !== '\\') return token;
    if (letter === 'Q') return quoted(token.slice(2).replace(/\\E$/, ''));
    if (letter === 's' || (letter === 'S' && !isInClass)) return members(POSIX.Space, letter === 'S', token);
    if (Object.hasOwn(POSIX, name)) return members(POSIX[name], letter === 'P', token);
    if (name) {
      if (!flags.includes('u')) flags += 'u';
      return `\\${letter}{${name.replace(/^Is(?=...)/, 'Script=').replace(/^Is/, '')}}`;
    }
    if ('aehHvVGRXpP'.includes(letter)) unsupported(`${token} in the pattern ${java}`);
    return ANCHORS[letter] ?? (/[^\W_]/.test(letter) ? token : quoted(letter));
  });
  return { source, flags };
}

const patterns = new Map();

function compile(java, options = 0) {
  const key = options ? `${options} ${java}` : java;
  let pattern = patterns.get(key);
  if (pattern === undefined) {
    const letters = Object.entries({ i: 2, m: 8, s: 32 }).filter(([, bit]) => options & bit).map(([letter]) => letter).join('');
    const { source, flags } = translate((letters && `(?${letters})`) + given(java));
    if (patterns.size >= 1000) patterns.clear();
    patterns.set(key, pattern = new Pattern(new RegExp(source, flags + 'g'), new RegExp(`(?:${source})(?![^])`, flags + 'y')));
  }
  return pattern;
}

class Pattern {
  anywhere; whole;
  constructor(anywhere, whole) { this.anywhere = anywhere; this.whole = whole; }
  matcher(text) { return { __proto__: Matcher, regex: this, text: '' + given(text), from: 0, found: null }; }
}
Object.setPrototypeOf(Pattern.prototype, closed('java.util.regex.Pattern'));

const Matcher = {
  __proto__: closed('java.util.regex.Matcher'),
  find() {
    const regex = this.regex.anywhere;
    regex.lastIndex = this.from;
    const found = this.found = regex.exec(this.text);
    if (found !== null) this.from = regex.lastIndex + (found[0] === '' ? 1 : 0);
    return found !== null;
  },
  matches() {
    this.regex.whole.lastIndex = 0;
    return (this.found = this.regex.whole.exec(this.text)) !== null;
  },
  group(which = 0) {
    const groups = typeof which === 'string' ? this.found?.groups : this.found;
    if (!groups || !(which in groups)) throw new Error(`there is no match, or it has no group ${which}`);
    return groups[which] ?? null;
  },
  replaceAll(replacement) { return this.text.replace(this.regex.anywhere, template(replacement)); },
  replaceFirst(replacement) {
    const { source, flags } = this.regex.anywhere;
    return this.text.replace(new RegExp(source, flags.replace('g', '')), template(replacement));
  },
};

function template(java) {
  return String(java).replace(/\\([^])|\$0|\$\{(\w+)\}/g, (_, escaped, name) => escaped?.replace('$', '$$$$') ?? (name ? `$<${name}>` : '$&'));
}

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
