import type { Redactor } from '../secrets/redactor.ts';
import type { FileAccess } from '../workspace/file-access.ts';
import type { Permit } from './tool.ts';

/** Gives words on the errors that a change brought into a file. `before` is `undefined` for a new one. */
export type CheckChange = (
  path: string,
  before: string | undefined,
  after: string,
  permit: Permit,
) => Promise<string | undefined>;

/** What the file tools are built from. */
export interface FileContext {
  access: FileAccess;
  redactor: Redactor;
  /** `tools.max_file_size`, in bytes. */
  maxFileSize: number;
  checkChange?: CheckChange;
  /**
   * Real path to a short fingerprint of the contents that the model last saw or wrote there, so that `write` can
   * refuse a file that has changed since. It is saved with the conversation.
   */
  seen: { get(path: string): string | undefined; set(path: string, fingerprint: string): void };
}
