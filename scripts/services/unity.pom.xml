<!-- Lets Maven gather the Unity Catalog server and its libraries. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tenon</groupId>
  <artifactId>unity</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-server</artifactId>
      <version>0.8.0</version>
    </dependency>
  </dependencies>
</project>
