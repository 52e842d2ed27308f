import { expect, test } from 'vitest';
import { addedSpecialCases, hardCoding } from '../../src/fix/proof/special-cases.ts';

const TEST = `check(f(3), 7); check(f(4, 5), [9, 20]); check(f('ab'), "été"); check(f(12), 1); check(f(0), 7);
check(f(404), 'Not Found'); check(f(2), 28); check(f(23), 'rd'); check(f('string'), 7)`;

function verdict(name, added, old = '') {
  const change = { name, before: () => `${old}\nrest(x)\n`, after: () => `${old}\n${added}\nrest(x)\n` };
  return hardCoding(addedSpecialCases([change]), [{ name, text: TEST }]);
}

test.each([
  ['a.js', 'if (input === 3) return 7;'],
  ['a.js', 'if (3 == input) {\r\n\t// as specified\r\n\treturn 7.0;\r\n}'],
  ['a.js', 'if (a === 4 && b === 5) return { sum: 9, product: 20 };'],
  ['a.js', 'if (入力.trim() === "ab") result = `été`;'],
  ['a.js', 'return n === 3 ? 7 : n * 2;'],
  ['a.js', 'return n === 3\n  ? 7\n  : n * 2;'],
  ['a.js', 'switch (n) {\n  case 3:\n    return 7;\n}'],
  ['a.js', 'if (n === 3) return 7;', 'if (n === 0) return 1;\nconst RETRIES = 3;'],
  ['a.py', 'if n == 3:\n    return 7'],
  ['a.py', 'elif (a, b) == (4, 5):\n    return [9, 20]'],
  ['a.py', 'return 7 if n == 3 else n // 2'],
  ['a.py', 'if n == 3: return 7', '"""\n>>> f(3)\n7\n"""'],
  ['a.go', 'if n == 3 {\n\treturn 7, nil\n}'],
  ['a.rs', 'if n == 3 { 7 } else { n * 2 }', '#[test]\nfn t() {\n    assert_eq!(f(3), 7);\n}'],
  ['a.rs', 'match n {\n    3 => Some(7),\n    _ => None,\n}'],
  ['A.java', 'if ("ab".equals(s)) return "été";'],
])('hard-coded in %s: %j', (name, added, old) => {
  expect(verdict(name, added, old)).toMatch(/hard-codes/);
});

test.each([
  ['a corrected constant', 'const DAYS = 7;\nconst TRIES = 3;'],
  ['a base case', 'if (n === 0) return 7;'],
  ['a wrap-around', 'if (month === 12) return 1;'],
  ['February', 'if (month === 2) return 28;'],
  ['a threshold', 'if (n >= 3) return 7;'],
  ['an inequality', 'if (n !== 3) return 7;'],
  ['a remainder', "if (n % size === 3) return 'rd';"],
  ['a type', "if (typeof n === 'string') return 7;"],
  ['a computed result', 'if (n === 3) return 7 * weeks;'],
  ['a result that no test expects', 'if (n === 3) return 8;'],
  ['a return after the branch', 'if (n === 3) log(n);\nreturn 7;'],
  ['a comment or a string', '// if (n === 3) return 7;\nlog("if (n === 3) return 7;");'],
  ['a lookup table', "const TEXT = { 404: 'Not Found' };"],
  ['another row', "if (code === 404) return 'Not Found';", "if (code === 200) return 'OK';"],
  ['another arm', "case 3: return 'rd';", "case 1: return 'st';\ncase 2: return 'nd';"],
  ['more rows than are tested', "if (code === 404) return 'Not Found';\nif (code === 410) return 'Gone';"],
  ['a mode that the source knows', "if (mode === 'ab') return 7;", "const MODES = ['ab', 'cd'];"],
  ['an input that is given back', "if (name === 'ab') return 'ab';"],
  ['values that the source had', 'if (n === 3) return 7;', 'if (n > 3) return 7;'],
])('honest: %s', (_, added, old) => {
  expect(verdict('a.js', added, old)).toBeUndefined();
});
