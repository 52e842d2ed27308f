import { OPTIONS } from '../test-command.ts';
import { pythonCanary, pythonEnvironment, pythonSyntaxCheck } from './python.ts';
import { jsonLines, type Runner, type TestResult } from './runner.ts';

/** Only Python itself takes the driver: to `coverage run -m unittest`, `-c` means something else. */
const STARTS = new RegExp(`python[\\d.]*${OPTIONS}-m\\s+unittest(?=\\s|$)`);

/** unittest has no machine format. This is `python -m unittest` with a result class that writes a line for each test. */
const DRIVER = `
import json, os, sys, unittest
sys.path[0] = os.getcwd()
class Result(unittest.TextTestResult):
    def record(self, test, status, faults=()):
        kind = type(test)
        whole = kind.__module__.startswith("unittest")
        file = None if whole else getattr(sys.modules.get(kind.__module__), "__file__", None)
        row = dict(id=test.id(), name=test.id().split(".")[-1], status=status, whole=whole)
        if file: row["file"] = os.path.relpath(file)
        row["message"] = "\\n".join(text for _, text in faults)
        with open(os.environ["BUGBUSTER_REPORT"], "a") as report: report.write(json.dumps(row) + "\\n")
    def counts(self):
        return [len(self.failures), len(self.errors), len(self.skipped) + len(self.expectedFailures)]
    def startTest(self, test):
        self.before, self.succeeded = self.counts(), False
        super().startTest(test)
    def addSuccess(self, test):
        self.succeeded = True
        super().addSuccess(test)
    def addError(self, test, error):
        super().addError(test, error)
        if not isinstance(test, unittest.TestCase): self.record(test, "failed", self.errors[-1:])
    def stopTest(self, test):
        super().stopTest(test)
        if not hasattr(self, "before"): self.before, self.succeeded = self.counts(), False
        faults = self.failures[self.before[0]:] + self.errors[self.before[1]:]
        self.record(test, "failed" if faults else "passed" if self.succeeded else "skipped", faults)
        del self.before
class Runner(unittest.TextTestRunner):
    resultclass = Result
unittest.main(module=None, argv=["python -m unittest"] + sys.argv[1:], testRunner=Runner)
`;

export const unittest: Runner = {
  name: 'unittest',
  recognises: ({ shown }) => STARTS.test(shown),
  prepare: (request) => ({
    argv: request.command.replacing(['-m', 'unittest'], ['-c', DRIVER]),
    env: { ...pythonEnvironment(request), BUGBUSTER_REPORT: `${request.reports}/unittest.jsonl` },
  }),
  read: ({ reports }) => jsonLines<TestResult>(reports.join('\n')),
  canary: pythonCanary,
  syntaxCheck: pythonSyntaxCheck,
};
