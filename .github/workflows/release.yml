# Builds the npm packages for a tag, and keeps them as an artifact. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # Static, so that one binary runs on Alpine and on an old glibc.
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      CARGO_PROFILE_RELEASE_STRIP: "true"
    steps:
      - uses: actions/checkout@v6
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy musl-tools
          echo TARGET_CC=musl-gcc >> "$GITHUB_ENV"
      - run: rustup update stable
      - run: rustup target add ${{ matrix.target }}
      - run: cargo build --release --locked --target ${{ matrix.target }}
      - if: matrix.platform != 'darwin-x64'
        run: target/${{ matrix.target }}/release/zhin-inspect demo --json --no-text
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/zhin-inspect${{ matrix.suffix }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          path: binaries
      - run: |
          pairs=()
          for file in binaries/*/*; do pairs+=("$(basename "$(dirname "$file")")=$file"); done
          node npm/pack.js packages "${pairs[@]}"
      - uses: actions/upload-artifact@v7
        with:
          name: npm-packages
          path: packages
