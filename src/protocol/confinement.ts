import type { RawPath } from '../base/raw-path.ts';

/** What commands may see of the user's files. The workspace works it out, and the sandbox enforces it. */
export interface Confinement {
  readable: RawPath[];
  writable: RawPath[];
  /** Writable folders that cannot be renamed or removed, such as `.git`. */
  anchored: RawPath[];
  /** Files and folders inside the writable ones that cannot be changed. */
  readOnly: RawPath[];
  /** Files and folders whose contents are hidden. */
  masks: { path: RawPath; folder: boolean }[];
  /** Differs whenever a sandbox built from an earlier confinement would no longer enforce this one. */
  key: string;
}
