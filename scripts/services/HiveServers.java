import java.nio.file.Files;
import java.nio.file.Path;
import javax.security.sasl.AuthenticationException;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.hive.thriftserver.HiveThriftServer2;
import org.apache.spark.sql.hive.thriftserver.ui.HiveThriftServer2EventManager;

/**
 * Spark's Thrift server speaks one transport, and is costly to start. This starts several in one process, one
 * for each argument, which is a list of settings: "name=value,name=value".
 */
public class HiveServers implements PasswdAuthenticationProvider {
    public static void main(String[] arguments) throws Exception {
        SparkSession spark = SparkSession.builder().enableHiveSupport().getOrCreate();
        HiveThriftServer2.eventManager_$eq(new HiveThriftServer2EventManager(spark.sparkContext()));
        spark.sql("SHOW DATABASES").collect(); // The metastore must not be set up by several sessions at once.
        for (String argument : arguments) {
            HiveConf settings = new HiveConf(spark.sparkContext().hadoopConfiguration(), HiveConf.class);
            for (String setting : argument.split(",")) {
                String[] parts = setting.split("=", 2);
                settings.set("hive.server2." + parts[0], parts[1]);
            }
            HiveThriftServer2 server = new HiveThriftServer2(spark);
            server.init(settings);
            server.start();
        }
        Files.createFile(Path.of("started"));
        Thread.currentThread().join();
    }

    @Override
    public void Authenticate(String user, String password) throws AuthenticationException {
        if (!password.equals(System.getProperty("test.password")))
            throw new AuthenticationException("wrong password");
    }
}
