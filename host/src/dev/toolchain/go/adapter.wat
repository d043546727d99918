;; What Go's runtime calls of WASI preview 1 once it has started, in terms of WASI 0.2.

(import "env" "memory" (memory 0))
(import "wasi:clocks/wall-clock@0.2.0" "now" (func $wall_clock (param i32)))
(import "wasi:clocks/monotonic-clock@0.2.0" "now" (func $monotonic_clock (result i64)))
(import "wasi:clocks/monotonic-clock@0.2.0" "subscribe-duration" (func $alarm (param i64) (result i32)))
(import "wasi:io/poll@0.2.0" "[method]pollable.block" (func $wait (param i32)))
(import "wasi:io/poll@0.2.0" "[resource-drop]pollable" (func $drop_alarm (param i32)))
(import "wasi:random/random@0.2.0" "get-random-bytes" (func $random (param i64 i32)))
(import "wasi:cli/stdout@0.2.0" "get-stdout" (func $stdout (result i32)))
(import "wasi:cli/stderr@0.2.0" "get-stderr" (func $stderr (result i32)))
(import "wasi:io/streams@0.2.0" "[method]output-stream.blocking-write-and-flush"
  (func $write (param i32 i32 i32 i32)))
(import "wasi:io/streams@0.2.0" "[resource-drop]output-stream" (func $drop_stream (param i32)))

;; Takes the results of imports. Go's data begins at 12288.
(global $scratch i32 (i32.const 8192))
;; The host allocates only for random bytes, which thus go straight to where Go wants them.
(global $destination (mut i32) (i32.const 0))

(func (export "cabi_import_realloc") (param i32 i32 i32 i32) (result i32)
  (global.get $destination))

(func $at_most (param $value i32) (param $most i32) (result i32)
  (select (local.get $value) (local.get $most) (i32.lt_u (local.get $value) (local.get $most))))

(func (export "clock_time_get") (param $clock i32) (param $precision i64) (param $time i32) (result i32)
  (if (local.get $clock)
    (then (i64.store (local.get $time) (call $monotonic_clock)))
    (else
      (call $wall_clock (global.get $scratch))
      (i64.store (local.get $time)
        (i64.add
          (i64.mul (i64.load (global.get $scratch)) (i64.const 1000000000))
          (i64.load32_u offset=8 (global.get $scratch))))))
  (i32.const 0))

;; The host gives up to 64 KiB at once.
(func (export "random_get") (param $buffer i32) (param $left i32) (result i32)
  (local $length i32)
  (loop $more
    (local.set $length (call $at_most (local.get $left) (i32.const 65536)))
    (global.set $destination (local.get $buffer))
    (call $random (i64.extend_i32_u (local.get $length)) (global.get $scratch))
    (local.set $buffer (i32.add (local.get $buffer) (local.get $length)))
    (local.set $left (i32.sub (local.get $left) (local.get $length)))
    (br_if $more (local.get $left)))
  (i32.const 0))

;; Writes up to 4 KiB of the first buffer, to stdout for descriptor 1 and else to stderr.
(func (export "fd_write") (param $descriptor i32) (param $buffers i32) (param $count i32) (param $done i32) (result i32)
  (local $stream i32)
  (local $length i32)
  (local.set $length (call $at_most (i32.load offset=4 (local.get $buffers)) (i32.const 4096)))
  (local.set $stream
    (if (result i32) (i32.eq (local.get $descriptor) (i32.const 1))
      (then (call $stdout))
      (else (call $stderr))))
  (call $write (local.get $stream) (i32.load (local.get $buffers)) (local.get $length) (global.get $scratch))
  (call $drop_stream (local.get $stream))
  (i32.store (local.get $done) (local.get $length))
  (i32.const 0))

;; With no descriptors to wait for, the first subscription is to the clock. An event of zeros is a clock's.
(func (export "poll_oneoff") (param $subscriptions i32) (param $events i32) (param $count i32) (param $done i32) (result i32)
  (local $alarm i32)
  (local.set $alarm (call $alarm (i64.load offset=24 (local.get $subscriptions))))
  (call $wait (local.get $alarm))
  (call $drop_alarm (local.get $alarm))
  (memory.fill (local.get $events) (i32.const 0) (i32.const 32))
  (i32.store (local.get $done) (i32.const 1))
  (i32.const 0))

(func (export "sched_yield") (result i32)
  (i32.const 0))

(func (export "proc_exit") (param $code i32)
  (unreachable))
