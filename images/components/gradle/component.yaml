summary: Gradle and a JDK; from Gradle's own release where downloads.tsv has the version, else from conda-forge
kind: part
version: optional
env: {JAVA_HOME: "{prefix}/jdk"}
paths: {PATH: ["{prefix}/bin"]}
