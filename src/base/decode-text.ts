/** Bytes as text: UTF-8, or whatever a BOM says. The BOM itself is dropped. */
export { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
