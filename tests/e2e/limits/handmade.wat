;; A plugin with 10 MiB of memory, of which all past the first MiB is zero. handmade.rs fills in the capitals.
(component
  (import "oarlock:plugin/telemetry@0.1.0" (instance $telemetry
    (type $levels (enum "trace" "debug" "info" "warn" "error"))
    (export "level" (type $level (eq $levels)))
    (export "log" (func (param "level" $level) (param "message" string)))
    (export "add-to-counter"
      (func (param "name" string) (param "labels" (list (tuple string string))) (param "amount" u64)))))
  (import "wasi:io/poll@0.2.0" (instance $poll
    (export "pollable" (type $pollable (sub resource)))
    (export "[method]pollable.block" (func (param "self" (borrow $pollable))))))
  (alias export $poll "pollable" (type $pollable))
  (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
    (export "pollable" (type $timer (eq $pollable)))
    (export "subscribe-duration" (func (param "when" u64) (result (own $timer))))))
  (import "wasi:io/error@0.2.0" (instance $errors (export "error" (type (sub resource)))))
  (alias export $errors "error" (type $error))
  (import "wasi:io/streams@0.2.0" (instance $output
    (export "error" (type $cause (eq $error)))
    (type $failures (variant (case "last-operation-failed" (own $cause)) (case "closed")))
    (export "stream-error" (type $failure (eq $failures)))
    (export "output-stream" (type $stream (sub resource)))
    (export "[method]output-stream.write"
      (func (param "self" (borrow $stream)) (param "contents" (list u8)) (result (result (error $failure)))))))
  (alias export $output "output-stream" (type $stream))
  (import "wasi:cli/stdout@0.2.0" (instance $stdout
    (export "output-stream" (type $out (eq $stream)))
    (export "get-stdout" (func (result (own $out))))))

  (core module $Heap
    (memory (export "memory") 160)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 65536)))
  (core instance $heap (instantiate $Heap))
  (core func $log (canon lower (func $telemetry "log") OPTIONS))
  (core func $count (canon lower (func $telemetry "add-to-counter") OPTIONS))
  (core func $block (canon lower (func $poll "[method]pollable.block")))
  (core func $subscribe (canon lower (func $clock "subscribe-duration")))
  (core func $stdout (canon lower (func $stdout "get-stdout")))
  (core func $write (canon lower (func $output "[method]output-stream.write") OPTIONS))

  (core module $Main
    (import "heap" "memory" (memory $first 160))
    (import "host" "log" (func $log (param i32 i32 i32)))
    (import "host" "count" (func $count (param i32 i32 i32 i32 i64)))
    (import "host" "block" (func $block (param i32)))
    (import "host" "subscribe" (func $subscribe (param i64) (result i32)))
    (import "host" "stdout" (func $stdout (result i32)))
    (import "host" "write" (func $write (param i32 i32 i32 i32)))
    (memory $second 0)
    (table $table 0 funcref)
    (data (i32.const 256) "[]{\"result\":\"done\"}")
    (data (i32.const 1024) DESCRIPTION)
    (func $recurse (call $recurse))
    (func $work (local $n i32) ON_WORK)
    ;; Lays out `ok(text)`. The text alone starts 4 bytes in.
    (func $ok (param $start i32) (param $length i32) (result i32)
      (i32.store (i32.const 20) (local.get $start))
      (i32.store (i32.const 24) (local.get $length))
      (i32.const 16))
    (func (export "describe") (param i32 i32) (result i32) (local $n i32)
      ON_DESCRIBE
      (call $ok (i32.const 1024) (i32.const DESCRIPTION_LENGTH)))
    (func (export "reconcile") (param i32 i32) (result i32)
      (call $work)
      (i32.add (call $ok (i32.const 258) (i32.const 17)) (i32.const 4)))
    (func (export "map") (param i32 i32) (result i32)
      (call $work)
      (call $ok (i32.const 256) (i32.const 2)))
    (func (export "render") (param i32 i32 i32 i32) (result i32)
      (call $work)
      (call $ok (i32.const 256) (i32.const 2))))
  (core instance $main (instantiate $Main
    (with "heap" (instance $heap))
    (with "host" (instance
      (export "log" (func $log))
      (export "count" (func $count))
      (export "block" (func $block))
      (export "subscribe" (func $subscribe))
      (export "stdout" (func $stdout))
      (export "write" (func $write))))))
  ITEMS
  (func $describe (param "config" string) (result (result string (error string)))
    (canon lift (core func $main "describe") OPTIONS))
  EXPORTS)
