declare module 'node-gyp-build' {
  /** Loads the addon that the package in `folder` has prebuilt for this platform. */
  export default function load(folder: string): unknown;
}
